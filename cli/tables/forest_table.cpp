#include "cli/tables/forest_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {
namespace {

std::string why_below_bound(const ForestRequest& request, const Synthesis& synthesis,
                            const Bound& bound) {
  if (synthesis.phases == Phases::together)
    return "the search ends near the bound, to keep the trees few";
  if (synthesis.algbw == synthesis.limit)
    return "the trees that reduce and those that spread take turns, so other algorithms may do "
           "better";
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
  if (synthesis.phases == Phases::together) {
    const Forest& forest = synthesis.forests.back();
    rows.push_back(
        {"both ways:",
         fmt::format("{} for each root on average, of {} in all; the tallest has height {}",
                     counted(forest.trees_per_root, "tree"), counted(forest.trees.size(), "shape"),
                     forest.height())});
    return "\n" + tabulate(rows, {Align::left});
  }
  for (const Forest& forest : synthesis.forests) {
    rows.push_back({forest.direction == Direction::forward ? "spreads:" : "reduces:",
                    fmt::format("{} for each root, of {} in all; the tallest has height {}",
                                counted(forest.trees_per_root, "tree"),
                                counted(forest.trees.size(), "shape"), forest.height())});
  }
  return "\n" + tabulate(rows, {Align::left});
}

std::string describe_paths(const Multipath& paths, const Bound& bound) {
  if (!paths.gigabytes || !bound.algbw) return "";
  return "\n" +
         tabulate(
             {{"paths:", fmt::format("{:.6g} GB/s algbw, {:.2f}% of the bound", *paths.gigabytes,
                                     100 * *paths.gigabytes / bound.algbw->gigabytes_per_second())},
              {"sends:",
               fmt::format("{} on {}, in {} each", counted(paths.deliveries.size(), "block"),
                           counted(paths.path_count(), "path"),
                           counted(paths.chunks_per_block, "chunk"))}},
             {Align::left});
}

std::string front_table(const std::vector<FrontPoint>& front, const Bound& bound, Bytes size,
                        const Profile& profile) {
  std::vector<Row> rows{{"height", "algbw GB/s", "of bound", "time us ", "slices", "--algorithm"}};
  for (const FrontPoint& point : front) {
    if (!point.synthesis.algbw || !bound.algbw) return "";
    const double algbw = point.synthesis.algbw->gigabytes_per_second();
    rows.push_back(
        {std::to_string(point.synthesis.height()), rounded(algbw),
         fmt::format("{:.1f}%", 100 * algbw / bound.algbw->gigabytes_per_second()),
         rounded(microseconds(point.timing.time)) + (&point == &fastest_of(front) ? "*" : " "),
         std::to_string(point.timing.slices), point.spec});
  }
  using enum Align;
  return wrapped(fmt::format(
             "\nForests by height, and their times at {} with profile {}; * marks the fastest",
             to_string(size), profile.name)) +
         tabulate(rows, {right, right, right, right, right, left});
}

}  // namespace collsim::cli
