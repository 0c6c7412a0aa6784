#include "cli/problem_flags.hpp"

#include "cli/fabric_flags.hpp"
#include "cli/output.hpp"
#include "cli/table.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim::cli {

std::vector<Flag> problem_flags(const std::vector<Flag>& more) {
  std::vector<Flag> flags{
      {"collective", 'c', "NAME",
       "allreduce, allgather, reducescatter, broadcast, reduce or alltoall", "allreduce"},
      {"ranks", 0, "LIST", "an ordered group, such as 4-7,12; other GPUs only forward"},
      {"root", 0, "RANK", "the root, as a position in the group", "0"}};
  flags.insert(flags.end(), more.begin(), more.end());
  return with_fabric_flags(std::move(flags));
}

Fabric fabric_from(const Arguments& arguments) {
  return load_aloud(arguments.operand, fabric_options_from(arguments));
}

Problem problem_from(const Arguments& arguments, const Fabric& fabric) {
  const auto gpus = static_cast<int>(fabric.gpus().size());
  const Collective collective =
      at_place("--collective", [&] { return parse_collective(arguments.one("collective")); });
  const Group group = at_place("--ranks", [&] {
    return arguments.has("ranks") ? Group::parse(arguments.one("ranks"), gpus)
                                  : Group::everyone(gpus);
  });
  const Rank root(at_place("--root, a position in the group", [&] {
    return parse_integer(arguments.one("root"), 0, group.size() - 1);
  }));
  return at_place(arguments.operand, [&] { return Problem(fabric, group, collective, root); });
}

Flag trees_per_root_flag() {
  return {"trees-per-root", 'k', "K", "allow only forests of K equal trees from each root"};
}

std::optional<std::int64_t> trees_per_root_from(const Arguments& arguments) {
  if (!arguments.has("trees-per-root")) return std::nullopt;
  return at_place("--trees-per-root",
                  [&] { return parse_integer(arguments.one("trees-per-root"), 1, 1'000'000); });
}

std::string describe_bound(const std::string& fabric_name, const Problem& problem,
                           const Bound& bound) {
  std::string title = fmt::format("{} on {}, {}", to_string(problem.collective()), fabric_name,
                                  counted(problem.ranks(), "rank"));
  if (is_rooted(problem.collective())) {
    title += fmt::format(", root {} ({})", problem.root().value,
                         problem.fabric().node(problem.node(problem.root())).id);
  }
  if (!bound.algbw) return fmt::format("{}\nbound:  none, since {}\n", title, bound.reason);
  const double algbw = bound.algbw->gigabytes_per_second();
  std::vector<Row> rows{
      {"bound:",
       fmt::format("{:.6g} GB/s algbw, {:.6g} GB/s busbw ({})", algbw,
                   algbw * bus_factor(problem.collective(), problem.ranks()),
                   bound.attainable ? "exact" : "an upper limit; it may be out of reach")},
      {"set by:", bound.description},
      {"because:", bound.reason}};
  for (const std::string& sentence : bound.assumptions) rows.push_back({"assumes:", sentence});
  return title + "\n" + tabulate(rows, {Align::left});
}

}  // namespace collsim::cli
