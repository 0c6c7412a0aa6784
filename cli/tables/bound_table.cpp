#include "cli/tables/bound_table.hpp"

#include "base/text.hpp"
#include "cli/tables/table.hpp"

namespace collsim::cli {

std::string describe_bound(const std::string& fabric_name, const Problem& problem,
                           const Bound& bound) {
  std::string title = fmt::format("{} on {}, {}", to_string(problem.collective()), fabric_name,
                                  counted(problem.ranks(), "rank"));
  if (is_rooted(problem.collective())) {
    title += fmt::format(", root {} ({})", problem.root().value,
                         problem.fabric().node(problem.node(problem.root())).id);
  }
  for (const std::string& edit : problem.fabric().edits) title += ", after " + edit;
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
