#include "sim/simulate.hpp"

#include <algorithm>
#include <deque>
#include <limits>

#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "sim/model/longest_path.hpp"
#include "sim/model/schedule_protocols.hpp"
#include "sim/model/simulated_cluster.hpp"
#include "sim/model/simulated_transport.hpp"

namespace collsim {
namespace {

constexpr std::uint64_t any_effort = std::numeric_limits<std::uint64_t>::max();

/// The timeline is unfinished if its effort is above `max_effort`.
Timeline run_jobs(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                  bool record, SimGridDriver driver, std::uint64_t max_effort = any_effort,
                  const StepWatcher* watcher = nullptr) {
  SimulatedCluster cluster(jobs, fabric, profile, driver, record);
  std::deque<SimulatedTransport> transports;
  for (const Job& job : jobs) {
    transports.emplace_back(job, static_cast<int>(transports.size()), fabric,
                            profile.under(job.protocol), cluster, watcher);
  }
  Timeline timeline = cluster.run(
      [&] {
        for (SimulatedTransport& transport : transports) transport.start();
      },
      [&](int job, SimulatedCluster::Token token) {
        if (max_effort == any_effort || cluster.effort() <= max_effort)
          transports[job].on_end(token);
      });
  if (timeline.effort > max_effort) return timeline;
  for (const SimulatedTransport& transport : transports) transport.require_finished();
  for (std::size_t i = 0; JobEnd & end : timeline.jobs) {
    const Seconds total = transports[i++].costs().total(end.time);
    end.launch = total - end.time;
    end.time = total;
  }
  return timeline;
}

Simulation simulate_one(const Job& job, const Fabric& fabric, const Profile& profile,
                        SimGridDriver driver, std::uint64_t max_effort) {
  const Profile& costs = profile.under(job.protocol);
  if (driver == SimGridDriver::fastest && job.lumps == nullptr && has_long_lanes(*job.schedule)) {
    if (const std::optional<Simulation> shortcut = longest_path(job, fabric, costs))
      return *shortcut;
  }
  const auto run = [&] {
    const Timeline timeline = run_jobs({&job, 1}, fabric, profile, false, driver, max_effort);
    return Simulation{timeline.jobs.front().time, timeline.effort};
  };
  return FlowNetwork::can_repeat(driver) ? run() : run_isolated(run);
}

}  // namespace

Timeline simulate_together(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                           bool record, SimGridDriver driver) {
  if (std::ranges::count(jobs, nullptr, &Job::schedule) > 0)
    throw InputError("a job has no schedule; give it one from make_schedule");
  Timeline timeline;
  if (jobs.empty()) return timeline;
  run_in_processes(
      1, 1,
      [&](int /*index*/) {
        const Timeline result = run_jobs(jobs, fabric, profile, record, driver);
        return to_bytes(result.effort) + list_to_bytes(result.jobs) +
               list_to_bytes(result.activities);
      },
      [&](int /*index*/, const std::string& bytes) {
        const std::string_view lists = std::string_view(bytes).substr(sizeof timeline.effort);
        const std::size_t ends = jobs.size() * sizeof(JobEnd);
        timeline = {list_from_bytes<JobEnd>(lists.substr(0, ends)),
                    list_from_bytes<Activity>(lists.substr(ends)),
                    from_bytes<std::uint64_t>(bytes)};
      });
  return timeline;
}

Simulation simulate_here(const Job& job, const Fabric& fabric, const Profile& profile,
                         SimGridDriver driver) {
  return simulate_one(job, fabric, profile, driver, any_effort);
}

Simulation simulate_watched(const Job& job, const Fabric& fabric, const Profile& profile,
                            const StepWatcher& watcher) {
  const Timeline timeline =
      run_jobs({&job, 1}, fabric, profile, false, SimGridDriver::fastest, any_effort, &watcher);
  return {timeline.jobs.front().time, timeline.effort};
}

std::optional<Simulation> simulate_within(const Job& job, const Fabric& fabric,
                                          const Profile& profile, std::uint64_t max_effort) {
  const Simulation result = simulate_one(job, fabric, profile, SimGridDriver::fastest, max_effort);
  return result.effort <= max_effort ? std::optional(result) : std::nullopt;
}

Simulation simulate(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                    Bytes size, int slices, SimGridDriver driver) {
  const bool ll128 = may_use_ll128(schedule, fabric, profile);
  const Job job{&schedule, size, slices, {}, protocols_for(schedule, profile, ll128).front()};
  return run_isolated([&] { return simulate_here(job, fabric, profile, driver); });
}

}  // namespace collsim
