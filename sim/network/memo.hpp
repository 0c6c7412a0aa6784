#pragma once

#include <unordered_map>
#include <vector>

#include "sim/network/contest.hpp"

namespace collsim::network {

/// The answers to recent contests, by their shape. A pipeline in its steady state poses the same
/// ones over and over, and so does each box that is like another.
class Memo {
 public:
  /// `routes` must outlive it.
  Memo(const Routes& routes, int resources) : routes_(routes), names_(resources) {}

  /// Sets the levels, if a contest of this very shape is known. It reorders the claims.
  bool recall(Contest& contest);
  /// `contest` is the last that could not be recalled, now solved.
  void keep(const Contest& contest);

 private:
  const Routes& routes_;
  std::vector<double> names_;  // of each resource: its room until it is met, then below 0
  std::vector<double> shape_;  // of the last contest
  std::uint64_t hash_ = 0;     // of that
  std::vector<double> kept_;   // each shape's length, the shape, and its levels
  std::unordered_map<std::uint64_t, std::size_t> places_;
};

}  // namespace collsim::network
