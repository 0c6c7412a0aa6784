#include "sim/machine.hpp"

#include <algorithm>

#include "sim/bottlenecks.hpp"
#include "topologies/error.hpp"

namespace collsim {

Machine::Machine(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                 SimGridDriver driver, bool record)
    : jobs_(jobs),
      fabric_(fabric),
      profile_(profile),
      record_(record),
      network_(driver),
      link_resources_(fabric.links().size()) {
  timeline_.jobs.resize(jobs.size());
  const auto binding = [&](const Schedule& schedule) {
    if (driver == SimGridDriver::fastest) return possible_bottlenecks(schedule, fabric, profile);
    IdVector<ConnectionId, Path> whole;
    for (const Connection& connection : schedule.connections) whole.add(connection.path);
    return whole;
  };
  if (jobs.size() == 1) {
    first_connection_ = {0};
    binding_links_ = binding(*jobs.front().schedule);
    return;
  }
  Schedule all;
  for (const Job& job : jobs) {
    first_connection_.push_back(all.connections.count());
    all.connections.insert(all.connections.end(), job.schedule->connections.begin(),
                           job.schedule->connections.end());
  }
  binding_links_ = binding(all);
}

ResourceId Machine::add_resource(Bandwidth capacity) {
  capacities_.add(capacity);
  return network_.add_resource(capacity);
}

RouteId Machine::add_route(const std::vector<ResourceId>& resources) {
  const RouteId route = network_.add_route(resources);
  const auto capacity = [&](ResourceId resource) { return capacities_[resource]; };
  route_widths_.add(capacity(std::ranges::min(resources, {}, capacity)));
  return route;
}

std::vector<ResourceId> Machine::links_of(int job, ConnectionId connection) {
  std::vector<ResourceId> resources;
  for (const LinkId link :
       binding_links_[ConnectionId(first_connection_[job] + connection.value)]) {
    if (!link_resources_[link].valid())
      link_resources_[link] = add_resource(profile_.usable_bandwidth(fabric_.link(link)));
    resources.push_back(link_resources_[link]);
  }
  return resources;
}

RouteId Machine::gpu_unit(int job, Rank rank, ActivityKind work, std::optional<Bandwidth> rate) {
  if (!rate) return {};
  const int gpu = jobs_.size() == 1 ? rank.value : jobs_[job].gpus.at(rank.value).value;
  RouteId& unit = gpu_units_[{gpu, work}];
  if (!unit.valid()) unit = add_route({add_resource(*rate)});
  return unit;
}

Timeline Machine::run(const std::function<void()>& begin,
                      const std::function<void(int job, Token)>& ended) {
  binding_links_.clear();
  network_.run(begin, [&](Token token) {
    if (record_) {
      ending_ = static_cast<int>(token);
      timeline_.activities[ending_].end = network_.now();
      token = tokens_[ending_];
    }
    if (jobs_.size() == 1) {  // spares a division for each event
      ended(0, token);
    } else {
      ended(static_cast<int>(token % jobs_.size()), token / jobs_.size());
    }
  });
  timeline_.effort = network_.effort();
  return std::move(timeline_);
}

Machine::Token Machine::note(Token token, const Activity& what, Bytes size, Seconds unhindered) {
  constexpr std::size_t most_activities = 10'000'000;
  token = (token * jobs_.size()) + what.job;
  if (!record_) return token;
  if (tokens_.size() == most_activities) {
    throw InputError("over {} events are too many to record; use fewer slices, channels or ranks",
                     most_activities);
  }
  Activity& activity = timeline_.activities.emplace_back(what);
  activity.cause = ending_;
  activity.bytes = size;
  activity.start = network_.now();
  activity.unhindered = unhindered;
  tokens_.push_back(token);
  return tokens_.size() - 1;
}

void Machine::start_flow(RouteId route, Bytes size, int weight, Token token, const Activity& what) {
  const Seconds unhindered = record_ ? size / route_widths_[route] : Seconds{};
  network_.start_flow(route, size, weight, note(token, what, size, unhindered));
}

void Machine::start_timer(Seconds delay, Token token, const Activity& what) {
  network_.start_timer(delay, note(token, what, {}, delay));
}

void Machine::mark_progress(int job) {
  timeline_.jobs[job] = {.time = network_.now(), .last_activity = ending_};
}

}  // namespace collsim
