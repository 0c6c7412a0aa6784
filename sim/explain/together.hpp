// Comparisons that go further: of several groups that run at once, and with explanations.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/compare.hpp"
#include "sim/explain/explanation.hpp"

namespace collsim {

struct GroupComparison {
  Problem problem;
  /// Its times are those with the other groups running. All groups have the same algorithms.
  Comparison comparison;
  std::vector<Seconds> alone{};       ///< for each result
  std::vector<CriticalPath> paths{};  ///< for each result, if explained

  /// Empty where the group takes no time.
  std::optional<double> slowdown(std::size_t result) const;
};

struct JointComparison {
  std::vector<GroupComparison> groups;
  std::vector<LinkTraffic> traffic{};  ///< for each result, if explained
};

/// Lays out and tunes each group's schedules as if it were alone, as a library would. Then routes
/// the groups together and runs them at once, with the same algorithm and size. An InputError
/// unless there is a group, and all share one fabric.
JointComparison compare_together(std::span<const Problem> problems, const CompareRequest& request,
                                 bool explain);

/// The position of the result at the largest size whose slowest group ends first.
std::size_t headline_result(const JointComparison& joint);

/// `request` is the one that made `joint`.
std::string trace_of(const JointComparison& joint, std::size_t result,
                     const CompareRequest& request);

}  // namespace collsim
