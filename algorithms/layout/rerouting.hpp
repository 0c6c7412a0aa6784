// New paths for a schedule whose steps stay as they are.
#pragma once

#include <map>

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim {

/// If the fabric's switches route by ECMP, gives each connection the path that they would.
void follow_ecmp(Schedule& schedule, const Fabric& fabric);

/// How many flows each node has opened to each other.
using EcmpFlows = std::map<std::pair<NodeId, NodeId>, int>;
/// The same for connections that are opened after the `flows`, and are added to them.
void follow_ecmp(Schedule& schedule, const Fabric& fabric, EcmpFlows& flows);

/// The chunks that each connection carries.
IdVector<ConnectionId, double> chunks_sent(const Schedule& schedule);
/// Their bytes at this size, if all chunks were equal.
IdVector<ConnectionId, double> bytes_sent(const Schedule& schedule, Bytes size);

/// Moves a schedule to an edited fabric with the same ranks. `links` says what each of the old
/// fabric's links has become. Paths that have lost a link, or the use of one, are routed afresh,
/// round those that stay.
Schedule carried_over(Schedule schedule, const Problem& edited,
                      const IdVector<LinkId, LinkId>& links);

}  // namespace collsim
