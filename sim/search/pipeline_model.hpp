// How long a schedule takes as a pipeline of slices, if no flow is slowed by another.
#pragma once

#include "sim/model/job.hpp"
#include "sim/search/traffic.hpp"

namespace collsim {

/// A lower bound on the job's simulated time, launch included. It follows only the first slice, the
/// first batch and the last slice through each step, so its cost is independent of the slice count.
/// `count` is for the job's schedule, and `costs` are those of one protocol.
Seconds pipeline_lower_bound(const Job& job, const TrafficCount& count, const Profile& costs);

}  // namespace collsim
