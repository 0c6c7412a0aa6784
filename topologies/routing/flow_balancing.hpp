// Spreads flows over their equal paths, so that those that are busy together share few links.
#pragma once

#include <span>
#include <vector>

#include "topologies/routing/equal_paths.hpp"

namespace collsim {

struct TimedFlow {
  Path path;
  PathChoices choices;
  /// The bytes a second that it wants in each period, from `first_period` on.
  std::vector<double> rates{};
  int first_period = 0;
};

/// Changes the flows' paths. `periods` holds the length of each, in seconds. It is deterministic,
/// and a path changes only as part of an outcome that loads the links more evenly.
void balance_flows(const Fabric& fabric, std::span<const double> periods,
                   std::vector<TimedFlow>& flows);

}  // namespace collsim
