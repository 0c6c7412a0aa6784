#pragma once

#include "algorithms/schedule.hpp"
#include "sim/flow_network.hpp"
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

}  // namespace collsim
