#include "cli/tables/bound_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/traffic/matrix.hpp"
#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {

std::string describe_bound(const std::string& fabric_name, const Problem& problem,
                           const Bound& bound) {
  std::string title = fmt::format("{} on {}, {}", to_string(problem.collective()), fabric_name,
                                  counted(problem.ranks(), "rank"));
  if (is_rooted(problem.collective())) {
    title += fmt::format(", root {} ({})", problem.root().value,
                         problem.fabric().node(problem.node(problem.root())).id);
  }
  if (problem.shape().matrix) title += ", matrix " + problem.shape().matrix->name();
  for (const std::string& edit : problem.fabric().edits) title += ", after " + edit;
  if (!bound.algbw) return wrapped(fmt::format("{}\nbound:  none, since {}", title, bound.reason));
  const double algbw = bound.algbw->gigabytes_per_second();
  std::vector<Row> rows{
      {"bound:",
       fmt::format("{:.6g} GB/s algbw, {:.6g} GB/s busbw ({})", algbw,
                   algbw * bus_factor(problem.collective(), problem.ranks()),
                   bound.attainable ? "exact" : "an upper limit; it may be out of reach")},
      {"set by:", bound.description},
      {"because:", bound.reason}};
  for (const std::string& sentence : bound.assumptions) rows.push_back({"assumes:", sentence});
  return wrapped(title) + tabulate(rows, {Align::left});
}

std::string cut_table(const Fabric& fabric, const std::vector<LinkId>& links) {
  constexpr std::size_t max_rows = 32;
  if (links.empty()) return "";
  std::vector<Row> rows{{"from", "to", "class", "GB/s"}};
  for (std::size_t i = 0; i < std::min(links.size(), max_rows); ++i) {
    const Link& link = fabric.link(links[i]);
    rows.push_back({fabric.node(link.from).id, fabric.node(link.to).id, link.link_class,
                    rounded(link.bandwidth.gigabytes_per_second())});
  }
  std::string text = "\n" + tabulate(rows, {Align::left, Align::left, Align::left, Align::right});
  if (links.size() > max_rows)
    text += fmt::format("and {} more, which --json lists\n", links.size() - max_rows);
  return text;
}

}  // namespace collsim::cli
