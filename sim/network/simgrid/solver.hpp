// SimGrid's max-min solver without its clock, reached through SimGrid's internals.
#pragma once

#include <memory>

#include "sim/network/max_min_problem.hpp"

namespace collsim::network {

/// Starts SimGrid on the first call of `solve`. A process may make any number of these.
class SimGridSolver {
 public:
  /// True if this SimGrid version's internals are supported.
  static bool is_supported();

  /// `routes` must outlive it.
  explicit SimGridSolver(const Routes& routes);
  SimGridSolver(const SimGridSolver&) = delete;
  SimGridSolver& operator=(const SimGridSolver&) = delete;
  ~SimGridSolver();

  /// Sets the rate of each flow.
  void solve(MaxMinProblem& problem);

 private:
  class System;
  const Routes* routes_;
  std::unique_ptr<System> system_;
};

}  // namespace collsim::network
