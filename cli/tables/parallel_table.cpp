#include "cli/tables/parallel_table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/tables/bound_table.hpp"
#include "cli/tables/comparison_answer.hpp"
#include "cli/tables/comparison_table.hpp"
#include "cli/tables/explanation_table.hpp"
#include "cli/tables/skipped_lines.hpp"
#include "cli/tables/wrapping.hpp"

namespace collsim::cli {

std::string parallel_tables(const std::string& fabric_name, const ParallelLayout& layout,
                            const ParallelComparison& comparison, const Profile& profile) {
  const GroupComparison& summary = comparison.summary.groups.front();
  const std::string groups = fmt::format(
      "{}: {} at once.\nTimes are the slowest group's, and the bound is the lowest of a group "
      "alone.",
      layout.degrees_text(), counted(comparison.all.groups.size(), layout.group_text() + " group"));
  return comparison_answer(comparison.summary) + wrapped(groups) +
         describe_bound(fabric_name, summary.problem, summary.comparison.bound) +
         comparison_table(summary.comparison, profile) + slowdown_table(summary) +
         explanation_tables(comparison.summary) + skipped_lines(summary.comparison.skipped);
}

}  // namespace collsim::cli
