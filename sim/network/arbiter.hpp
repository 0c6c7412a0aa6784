#pragma once

#include <vector>

#include "sim/network/contest.hpp"
#include "sim/network/memo.hpp"
#include "sim/network/solver.hpp"

namespace collsim::network {

/// Settles each contest in the cheapest way that is exact.
class Arbiter {
 public:
  /// `routes` must outlive it.
  Arbiter(const Routes& routes, int resources)
      : routes_(routes), places_(resources), memo_(routes, resources), solver_(routes) {}

  /// Sets the level of each claim.
  void settle(Contest& contest);
  /// See WorkGauge.
  double work() const { return work_; }

 private:
  bool settle_evenly(Contest& contest) const;
  bool settle_by_classes(Contest& contest);

  const Routes& routes_;
  std::vector<int> places_;  // of each resource, among the supplies
  Memo memo_;
  Solver solver_;
  int patience_ = 0;  // large contests that were not folded, after the last try that failed
  int waited_ = 0;
  double work_ = 0;
};

}  // namespace collsim::network
