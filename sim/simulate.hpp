// Simulates schedules on a fabric, alone or together. See docs/model.md.
#pragma once

#include <functional>
#include <span>

#include "algorithms/schedule.hpp"
#include "sim/model/job.hpp"
#include "sim/network/flow_network.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct Simulation {
  Seconds time{};            ///< until the last rank finishes, when all start together
  std::uint64_t effort = 0;  ///< see FlowNetwork::effort
  // The inexact shortcuts that it took; see docs/model.md.
  bool rounded_chunks = false;
  bool steady_state = false;
};

/// Simulates one schedule in a forked process. `size` is as in nccl-tests, and the schedule's paths
/// must be those of `fabric`. Throws a RunError that names the waiting steps if it deadlocks.
Simulation simulate(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                    Bytes size, int slices, SimGridDriver driver = SimGridDriver::fastest);

/// Simulates one job in this process, if the driver allows that. This may start SimGrid, so call it
/// inside run_isolated.
Simulation simulate_here(const Job& job, const Fabric& fabric, const Profile& profile,
                         SimGridDriver driver);

/// As simulate_here with shortcuts, but gives up once its effort has passed `max_effort`.
std::optional<Simulation> simulate_within(const Job& job, const Fabric& fabric,
                                          const Profile& profile, std::uint64_t max_effort);

/// Told of each slice of a step as it ends: the connection on which it sent, if any, and the time
/// without the launch.
using StepWatcher = std::function<void(ConnectionId send, int slice, Seconds now)>;
/// As simulate_here with shortcuts, and tells `watcher` of each step.
Simulation simulate_watched(const Job& job, const Fabric& fabric, const Profile& profile,
                            const StepWatcher& watcher);

/// Simulates jobs that start together and share the fabric. With `record`, the timeline holds every
/// activity.
Timeline simulate_together(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                           bool record, SimGridDriver driver = SimGridDriver::fastest);

}  // namespace collsim
