// The few sentences with which `compare` opens: what is fastest, and how it stands against NCCL.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/compare.hpp"
#include "sim/explain/together.hpp"

namespace collsim::cli {

/// The results at one size.
struct SizeResults {
  std::span<const Result> all;
  const Result* nccl = nullptr;  ///< plain `nccl`, or else the first with options; null if none ran
  /// The fastest but `nccl`; null if no other ran. Of several, the one that is so at most sizes.
  const Result* best_other = nullptr;

  Bytes size() const { return all.front().size; }
};

/// Splits a comparison's results by size, in their order. They point into `comparison`.
std::vector<SizeResults> results_by_size(const Comparison& comparison);

/// The answer, and a blank line. With several groups, it is about the last one to finish.
std::string comparison_answer(const JointComparison& joint);

}  // namespace collsim::cli
