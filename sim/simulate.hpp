#pragma once

#include <span>

#include "algorithms/schedule.hpp"
#include "sim/model/job.hpp"
#include "sim/network/flow_network.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct Simulation {
  Seconds time{};            ///< until the last rank finishes, when all start together
  std::uint64_t effort = 0;  ///< see FlowNetwork::effort
};

/// `size` is as in nccl-tests, and the schedule's paths must be those of `fabric`. A schedule that
/// cannot finish is a RunError that names the steps that wait. Each call runs in its own process.
Simulation simulate(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                    Bytes size, int slices, SimGridDriver driver = SimGridDriver::fastest);

/// The same without a process of its own, where the driver allows. It may start SimGrid, so call it
/// inside run_isolated.
Simulation simulate_here(const Job& job, const Fabric& fabric, const Profile& profile,
                         SimGridDriver driver);

/// The same for jobs that all start together and share the fabric. With `record`, the timeline
/// holds all that they did.
Timeline simulate_together(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                           bool record, SimGridDriver driver = SimGridDriver::fastest);

}  // namespace collsim
