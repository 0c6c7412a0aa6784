#pragma once

#include <memory>

#include "sim/network/contest.hpp"

namespace collsim::network {

/// SimGrid's max-min solver, with no clock. It starts SimGrid when it is first asked, and any
/// number may be made in one process. It leans on SimGrid's internals.
class Solver {
 public:
  /// Whether those of this version of SimGrid are known.
  static bool available();

  /// `routes` must outlive it.
  explicit Solver(const Routes& routes);
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Sets the level of each claim.
  void solve(Contest& contest);

 private:
  class System;
  const Routes* routes_;
  std::unique_ptr<System> system_;
};

}  // namespace collsim::network
