#include "sim/explain/joint_routing.hpp"

#include <algorithm>

#include "algorithms/layout/rerouting.hpp"
#include "sim/model/job.hpp"
#include "sim/simulate.hpp"
#include "topologies/routing/ecmp.hpp"
#include "topologies/routing/port_routing.hpp"
#include "topologies/routing/routing.hpp"

namespace collsim {
namespace {

/// An interval in which a flow sends at a constant rate.
struct Burst {
  std::size_t flow;
  double start;
  double end;
  double bytes;
};

/// Adds the bursts that the group sends when it runs alone. Its connections are the flows from
/// `first_flow` on. A schedule too long to record is assumed to send at constant rates throughout.
void add_bursts(std::vector<Burst>& bursts, std::size_t first_flow, const GroupJob& group,
                std::int64_t max_steps, const Profile& profile, SimGridDriver driver) {
  Job job = group.job;
  job.slices = static_cast<int>(std::min<std::int64_t>(
      job.slices, max_steps / std::max<std::int64_t>(job.schedule->step_count(), 1)));
  if (job.slices == 0) {
    for (std::size_t flow = first_flow; const double bytes : bytes_sent(*job.schedule, job.size))
      bursts.push_back({flow++, 0, group.alone.count(), bytes});
    return;
  }
  const Timeline timeline =
      simulate_together({&job, 1}, group.problem->fabric(), profile, true, driver);
  for (const Activity& activity : timeline.activities) {
    if (activity.kind != ActivityKind::transfer || activity.end <= activity.start) continue;
    bursts.push_back({first_flow + activity.connection.value, activity.start.count(),
                      activity.end.count(), static_cast<double>(activity.bytes.count)});
  }
}

/// The times that divide the run into periods: all starts and ends of bursts or, if there are many,
/// an even sample of them.
std::vector<double> period_boundaries(const std::vector<Burst>& bursts) {
  constexpr std::size_t max_periods = 128;
  std::vector<double> times;
  times.reserve(2 * bursts.size());
  for (const Burst& burst : bursts) times.insert(times.end(), {burst.start, burst.end});
  std::ranges::sort(times);
  const double tolerance = times.back() * 1e-12;
  times.erase(
      std::ranges::unique(times, [&](double a, double b) { return b - a < tolerance; }).begin(),
      times.end());
  const std::size_t periods = std::clamp<std::size_t>(times.size() - 1, 1, max_periods);
  std::vector<double> boundaries;
  for (std::size_t i = 0; i <= periods; ++i)
    boundaries.push_back(times[i * (times.size() - 1) / periods]);
  return boundaries;
}

/// Gives each flow its mean rate in each period. A flow's bursts come in the order of their starts.
void add_rates(std::vector<TimedFlow>& flows, const std::vector<Burst>& bursts,
               const std::vector<double>& boundaries) {
  for (const Burst& burst : bursts) {
    TimedFlow& flow = flows[burst.flow];
    auto period =
        static_cast<int>(std::ranges::upper_bound(boundaries, burst.start) - boundaries.begin()) -
        1;
    if (flow.rates.empty()) flow.first_period = period;
    for (; period + 1 < std::ssize(boundaries) && boundaries[period] < burst.end; ++period) {
      const double overlap =
          std::min(burst.end, boundaries[period + 1]) - std::max(burst.start, boundaries[period]);
      const std::size_t index = period - flow.first_period;
      if (index >= flow.rates.size()) flow.rates.resize(index + 1);
      flow.rates[index] += burst.bytes * (overlap / (burst.end - burst.start)) /
                           (boundaries[period + 1] - boundaries[period]);
    }
  }
}

}  // namespace

JointRouter::JointRouter(std::span<const GroupJob> groups, const Profile& profile,
                         SimGridDriver driver)
    : groups_(groups),
      fabric_(groups.front().problem->fabric()),
      profile_(profile),
      driver_(driver),
      equal_paths_(fabric_) {
  for (const GroupJob& group : groups) {
    for (const Connection& connection : group.job.schedule->connections)
      own_paths_.push_back(connection.path);
    std::ranges::copy(bytes_sent(*group.job.schedule, group.job.size), std::back_inserter(bytes_));
  }
  tried_.insert(own_paths_);
  best_peak_load_ = peak_link_load(own_paths_);
}

double JointRouter::peak_link_load(const std::vector<Path>& paths) const {
  LinkLoads loads(fabric_);
  for (std::size_t i = 0; i < paths.size(); ++i) loads.add(paths[i], bytes_[i]);
  return loads.busiest();
}

std::vector<Path> JointRouter::minimal_paths() const {
  EcmpRouter router(fabric_, 0);
  std::vector<Path> paths = own_paths_;
  for (Path& path : paths) {
    if (Path hashed = router.route(path, 0); hashed.size() < path.size()) path = std::move(hashed);
  }
  return paths;
}

std::vector<Path> JointRouter::port_paths(Direction direction) {
  const PortRouter router(fabric_);
  std::vector<Path> paths = minimal_paths();
  for (std::size_t i = 0; const PathChoices& choices : choices_of(paths)) {
    paths[i] = router.route(std::move(paths[i]), choices, direction);
    ++i;
  }
  return paths;
}

// The first pass routes each group around the groups before it, and the second around all others.
std::vector<Path> JointRouter::rerouted_paths() const {
  constexpr int passes = 2;
  std::vector<Path> paths(own_paths_.size());
  LinkLoads loads(fabric_);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t flow = 0; const GroupJob& group : groups_) {
      std::vector<std::size_t> routed;
      std::vector<Demand> demands;
      for (const std::size_t end = flow + group.job.schedule->connections.size(); flow < end;
           ++flow) {
        const Path& own = own_paths_[flow];
        if (own.empty()) continue;
        loads.add(paths[flow], -bytes_[flow]);
        routed.push_back(flow);
        demands.push_back({fabric_.link(own.front()).from, fabric_.link(own.back()).to,
                           std::max(bytes_[flow], 1.0)});
      }
      std::vector<Path> found = Router(fabric_, group.problem->barred()).route(demands, loads);
      for (std::size_t i = 0; i < routed.size(); ++i) {
        loads.add(found[i], bytes_[routed[i]]);
        paths[routed[i]] = std::move(found[i]);
      }
    }
  }
  return paths;
}

void JointRouter::record_rates() {
  constexpr std::int64_t max_recorded_steps = 1'000'000;
  flows_.resize(own_paths_.size());
  std::vector<Burst> bursts;
  for (std::size_t first_flow = 0; const GroupJob& group : groups_) {
    add_bursts(bursts, first_flow, group, max_recorded_steps / std::ssize(groups_), profile_,
               driver_);
    first_flow += group.job.schedule->connections.size();
  }
  if (bursts.empty()) return;
  const std::vector<double> boundaries = period_boundaries(bursts);
  add_rates(flows_, bursts, boundaries);
  for (std::size_t i = 1; i < boundaries.size(); ++i)
    periods_.push_back(boundaries[i] - boundaries[i - 1]);
}

std::vector<PathChoices> JointRouter::choices_of(const std::vector<Path>& paths) {
  std::vector<PathChoices> choices;
  for (const GroupJob& group : groups_) {
    for (std::size_t i = 0; i < group.job.schedule->connections.size(); ++i)
      choices.push_back(equal_paths_.of(paths[choices.size()], group.problem->barred()));
  }
  return choices;
}

std::vector<Path> JointRouter::balanced(std::vector<Path> paths) {
  const std::vector<PathChoices> choices = choices_of(paths);
  if (std::ranges::none_of(choices, &PathChoices::links)) return paths;
  if (flows_.empty()) record_rates();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    flows_[i].path = std::move(paths[i]);
    flows_[i].choices = choices[i];
  }
  balance_flows(fabric_, periods_, flows_);
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = std::move(flows_[i].path);
  return paths;
}

/// Returns the groups' own paths if the routing promises no gain.
std::vector<Path> JointRouter::paths_of(Routing routing) {
  constexpr double detour_threshold = 0.98;
  if (routing == Routing::own) return balanced(own_paths_);
  if (routing == Routing::minimal) {
    std::vector<Path> paths = minimal_paths();
    return paths == own_paths_ ? paths : balanced(std::move(paths));
  }
  if (routing == Routing::rerouted) {
    std::vector<Path> paths = rerouted_paths();
    return peak_link_load(paths) < best_peak_load_ * detour_threshold ? balanced(std::move(paths))
                                                                      : own_paths_;
  }
  const std::vector<Path> paths =
      port_paths(routing == Routing::by_destination ? Direction::forward : Direction::backward);
  return peak_link_load(paths) <= best_peak_load_ * (1 + rounding_error) ? paths : own_paths_;
}

std::vector<Schedule> JointRouter::route(Routing routing) {
  std::vector<Path> paths = paths_of(routing);
  if (!tried_.insert(paths).second) return {};
  best_peak_load_ = std::min(best_peak_load_, peak_link_load(paths));
  std::vector<Schedule> schedules;
  for (std::size_t flow = 0; const GroupJob& group : groups_) {
    for (Connection& connection : schedules.emplace_back(*group.job.schedule).connections)
      connection.path = std::move(paths[flow++]);
  }
  return schedules;
}

std::vector<Schedule> rehash_shared_flows(std::span<const GroupJob> groups) {
  EcmpFlows flows;
  std::vector<Schedule> schedules;
  bool moved = false;
  for (const GroupJob& group : groups) {
    const Schedule& own = *group.job.schedule;
    follow_ecmp(schedules.emplace_back(own), group.problem->fabric(), flows);
    moved = moved || !std::ranges::equal(schedules.back().connections, own.connections, {},
                                         &Connection::path, &Connection::path);
  }
  if (!moved) return {};
  return schedules;
}

}  // namespace collsim
