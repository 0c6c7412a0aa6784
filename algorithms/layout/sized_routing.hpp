#pragma once

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim {

/// Moves each connection to the path on which it would end soonest at this size, where latency may
/// count for more than bandwidth. False if none moves.
bool route_for_size(Schedule& schedule, const Problem& problem, Bytes size);

}  // namespace collsim
