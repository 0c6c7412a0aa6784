#pragma once

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// Each connection's path without the links that can never limit a flow. Rates stay exactly the
/// same, but the solver has fewer links to share, and smaller sets of flows to solve together.
IdVector<ConnectionId, Path> possible_bottlenecks(const Schedule& schedule, const Fabric& fabric,
                                                  const Profile& profile);

}  // namespace collsim
