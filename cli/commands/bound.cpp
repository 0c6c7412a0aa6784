#include <fmt/core.h>

#include "algorithms/forests/synthesis.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/flags/switch_flag.hpp"
#include "cli/output.hpp"
#include "cli/tables/bound_table.hpp"
#include "cli/tables/table.hpp"
#include "sim/report.hpp"

namespace collsim::cli {
namespace {

std::string link_table(const Fabric& fabric, const std::vector<LinkId>& links) {
  constexpr std::size_t most_rows = 32;
  if (links.empty()) return "";
  std::vector<Row> rows{{"from", "to", "class", "GB/s"}};
  for (std::size_t i = 0; i < std::min(links.size(), most_rows); ++i) {
    const Link& link = fabric.link(links[i]);
    rows.push_back({fabric.node(link.from).id, fabric.node(link.to).id, link.link_class,
                    rounded(link.bandwidth.gigabytes_per_second())});
  }
  std::string text = "\n" + tabulate(rows, {Align::left, Align::left, Align::left, Align::right});
  if (links.size() > most_rows)
    text += fmt::format("and {} more, which --json lists\n", links.size() - most_rows);
  return text;
}

void run_bound(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, {arguments.operand});
  const Fabric fabric = fabric_from(arguments);
  const Problem problem = under_switch_flag(arguments, problem_from(arguments, fabric));
  const std::optional<TreeCount> trees = trees_per_root_from(arguments);
  const Bound bound = trees ? forest_bound(problem, *trees) : compute_bound(problem);
  outputs.emit(
      describe_bound(arguments.operand, problem, bound) + link_table(fabric, bound.cut.links),
      [&] { return bound_report(arguments.operand, problem, bound, trees); });
}

}  // namespace

Command bound_command() {
  return {"bound",
          "FABRIC",
          "Show the most that a fabric allows a collective, and the links that set that limit",
          {"collsim bound a100:4 --collective allgather",
           "collsim bound mi250:2 --collective broadcast --ranks 8-23 --root 3"},
          problem_flags({trees_per_root_flag(), switches_reduce_flag()}),
          run_bound};
}

}  // namespace collsim::cli
