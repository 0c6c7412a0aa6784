// The solutions of recent max-min problems.
#pragma once

#include <unordered_map>
#include <vector>

#include "sim/network/max_min_problem.hpp"

namespace collsim::network {

/// Keys a problem by its shape, which leaves out resources' ids. A pipeline in its steady state
/// poses the same shapes over and over, and so does each box that is like another.
class SolutionCache {
 public:
  /// `routes` must outlive it.
  SolutionCache(const Routes& routes, int resources) : routes_(routes), labels_(resources) {}

  /// Sorts the flows. If this shape has been stored, sets their rates and returns true.
  bool look_up(MaxMinProblem& problem);
  /// Stores the rates of `problem`, which must be the one that look_up last failed to find.
  void store(const MaxMinProblem& problem);

 private:
  const Routes& routes_;
  std::vector<double> labels_;   // each resource's capacity until first seen, then a negative id
  std::vector<double> shape_;    // of the last problem looked up
  std::uint64_t hash_ = 0;       // of shape_
  std::vector<double> entries_;  // each shape's length, the shape, and its rates
  std::unordered_map<std::uint64_t, std::size_t> positions_;
};

}  // namespace collsim::network
