// Routing for one message size, which weighs latency against bandwidth.
#pragma once

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim {

/// Moves each connection to the path on which it would finish soonest at this size, where latency
/// may matter more than bandwidth. Returns false if no connection moves.
bool route_for_size(Schedule& schedule, const Problem& problem, Bytes size);

}  // namespace collsim
