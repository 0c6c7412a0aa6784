// Spreads flows over their equal-cost paths, so that flows that are active together share few
// links.
#pragma once

#include <span>
#include <vector>

#include "topologies/routing/equal_paths.hpp"

namespace collsim {

struct TimedFlow {
  Path path;
  PathChoices choices;
  /// The bytes per second that the flow needs in each period, from `first_period` on.
  std::vector<double> rates{};
  int first_period = 0;
};

/// Reroutes the flows, deterministically. `periods` holds the length of each period in seconds.
/// Paths change only if the overall result loads the links more evenly.
void balance_flows(const Fabric& fabric, std::span<const double> periods,
                   std::vector<TimedFlow>& flows);

}  // namespace collsim
