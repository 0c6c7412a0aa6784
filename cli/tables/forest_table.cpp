#include "cli/tables/forest_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/tables/table.hpp"

namespace collsim::cli {
namespace {

std::string why_below_bound(const ForestRequest& request, const Synthesis& synthesis,
                            const Bound& bound) {
  if (synthesis.algbw == synthesis.limit)
    return "the phases are packed apart, so other algorithms may do better";
  std::vector<std::string> causes;
  if (request.trees_per_root)
    causes.push_back(fmt::format("--trees-per-root {}", *request.trees_per_root));
  if (request.max_height) causes.push_back(fmt::format("--max-height {}", *request.max_height));
  if (causes.empty() || (bound.exact && !bound.attainable))
    causes.emplace_back("a node with unequal bandwidth in and out");
  return fmt::format("the price of {}, in the best forest found", fmt::join(causes, " and "));
}

}  // namespace

std::string describe_forests(const ForestRequest& request, const Synthesis& synthesis,
                             const Bound& bound) {
  if (!synthesis.algbw || !bound.algbw) return "";
  const double algbw = synthesis.algbw->gigabytes_per_second();
  const double bound_algbw = bound.algbw->gigabytes_per_second();
  std::vector<Row> rows{{"forest:", fmt::format("{:.6g} GB/s algbw, {:.2f}% of the bound", algbw,
                                                100 * algbw / bound_algbw)}};
  if (*synthesis.algbw < *bound.algbw) {
    rows.push_back({"short by:", fmt::format("{:.6g} GB/s; {}", bound_algbw - algbw,
                                             why_below_bound(request, synthesis, bound))});
  }
  for (const Forest& forest : synthesis.forests) {
    rows.push_back({forest.direction == Direction::forward ? "spreads:" : "reduces:",
                    fmt::format("{} a root, in {}; the tallest has height {}",
                                counted(forest.trees_per_root, "tree"),
                                counted(forest.trees.size(), "shape"), forest.height())});
  }
  return "\n" + tabulate(rows, {Align::left});
}

}  // namespace collsim::cli
