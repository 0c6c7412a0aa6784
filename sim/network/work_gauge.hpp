#pragma once

#include <algorithm>

#include "base/error.hpp"

namespace collsim::network {

/// How often flows will end at different times cannot be told from a schedule, and decides the
/// work. So it is estimated from the first few seconds' worth. Work is counted in looks at a route,
/// of some 5 ns each: a clock would make the outcome vary.
struct WorkGauge {
  double sample = 1e9;
  double most = 2e11;

  /// An InputError if the flows that are under way would alone take too long to end.
  void check(double work, double flows_ended, double flows_under_way) const {
    if (work < sample || work / std::max(flows_ended, 1.0) * flows_under_way < most) return;
    throw InputError(
        "so many flows share links and end at different times that simulating them would take over "
        "15 minutes; send fewer at once, as direct:window=4 does, or use fewer --ranks");
  }
};

}  // namespace collsim::network
