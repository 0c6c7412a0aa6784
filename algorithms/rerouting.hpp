// New paths for a schedule whose steps stay as they are.
#pragma once

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim {

/// If the fabric's switches route by ECMP, gives each connection the path that they would.
void follow_ecmp(Schedule& schedule, const Fabric& fabric);

/// The chunks that each connection carries.
IdVector<ConnectionId, double> chunks_sent(const Schedule& schedule);

/// Moves a schedule to an edited fabric with the same ranks. `links` says what each of the old
/// fabric's links has become. Paths that have lost a link are routed afresh, round those that stay.
Schedule carried_over(Schedule schedule, const Problem& edited,
                      const IdVector<LinkId, LinkId>& links);

}  // namespace collsim
