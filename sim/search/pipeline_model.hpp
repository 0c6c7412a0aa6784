// How long a schedule takes as a pipeline of slices, if no flow is slowed by another.
#pragma once

#include "sim/model/job.hpp"
#include "sim/search/traffic.hpp"

namespace collsim {

/// A time that no simulation of the job can beat, the launch included. It follows the first slice,
/// the first batch and the last slice through each step once, so more slices cost it no more work.
/// `count` is that of the job's schedule, and `costs` are those of one protocol.
Seconds pipeline_floor(const Job& job, const TrafficCount& count, const Profile& costs);

}  // namespace collsim
