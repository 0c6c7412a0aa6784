// Solves each max-min problem in the cheapest way that is exact.
#pragma once

#include <vector>

#include "sim/network/max_min_problem.hpp"
#include "sim/network/simgrid/solver.hpp"
#include "sim/network/solution_cache.hpp"

namespace collsim::network {

/// Tries, in order: equal rates, the cache or classes of like flows, and then SimGrid.
class MaxMinSolver {
 public:
  /// `routes` must outlive it.
  MaxMinSolver(const Routes& routes, int resources)
      : routes_(routes), positions_(resources), cache_(routes, resources), simgrid_(routes) {}

  /// Sets the rate of each flow.
  void solve(MaxMinProblem& problem);
  /// The work done so far, in the units of WorkLimit.
  double work() const { return work_; }

 private:
  bool try_equal_rates(MaxMinProblem& problem) const;
  bool try_classes(MaxMinProblem& problem);

  const Routes& routes_;
  std::vector<int> positions_;  // each resource's index in the problem's constraints
  SolutionCache cache_;
  SimGridSolver simgrid_;
  int skips_after_failure_ = 0;  // large problems to pass over before classes are tried again
  int skipped_ = 0;
  double work_ = 0;
};

}  // namespace collsim::network
