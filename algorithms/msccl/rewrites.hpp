// Changes to a verified schedule that keep its result.
#pragma once

#include "algorithms/schedule.hpp"

namespace collsim::msccl {

/// `instances` copies side by side, each with its own lanes, connections and share of each block.
Schedule replicated(const Schedule& schedule, int instances);

/// Joins each lane that only receives to a lane that only sends the same chunks on, unless that
/// would hold up another step.
Schedule with_relays_fused(Schedule schedule);

}  // namespace collsim::msccl
