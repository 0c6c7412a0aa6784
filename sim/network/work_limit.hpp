// Refuses a simulation that would take too long.
#pragma once

#include <algorithm>

#include "base/error.hpp"

namespace collsim::network {

/// The work depends on how often flows end at different times, which a schedule does not show, so
/// it is extrapolated from the first `sample` units. A unit is one visit to a route, about 5 ns:
/// counting real time would make the outcome vary.
struct WorkLimit {
  double sample = 1e9;
  double most = 2e11;

  /// Throws an InputError if the flows that are under way would alone take too long to end.
  void check(double work, double flows_ended, double flows_under_way) const {
    if (work < sample || work / std::max(flows_ended, 1.0) * flows_under_way < most) return;
    throw InputError(
        "so many flows share links and end at different times that simulating them would take over "
        "15 minutes; send fewer at once, as direct:window=4 does, or use fewer --ranks");
  }
};

}  // namespace collsim::network
