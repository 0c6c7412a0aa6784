// A shortcut that times a job without contention as the longest path through its steps.
#pragma once

#include <optional>

#include "sim/simulate.hpp"

namespace collsim {

/// True if the schedule has enough steps per connection for longest_path to be worth trying.
bool has_long_lanes(const Schedule& schedule);

/// If no two flows can share a link or a GPU, each flow's duration is known in advance, and the job
/// takes as long as its longest chain of steps. That needs no solver and no event queue. Returns
/// nothing if flows may contend, if steps wait for other lanes, or if the job deadlocks.
std::optional<Simulation> longest_path(const Job& job, const Fabric& fabric,
                                       const Profile& profile);

}  // namespace collsim
