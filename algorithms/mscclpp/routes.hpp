// The channels and paths that MSCCL++ gives to a pair of ranks.
#pragma once

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim::mscclpp {

/// Numbers the boxes: the sets of ranks that share a host or an NVLink domain. Memory channels work
/// only inside a box.
IdVector<Rank, int> boxes_of(const Problem& problem);

/// Gives a path to each connection between ranks. As in the runtime, a pair has one path, through
/// no other GPU. Throws an InputError if there is none, unless the nodes are routers with no model.
void route_directly(Schedule& schedule, const Problem& problem);

}  // namespace collsim::mscclpp
