#include "sim/network/incremental_max_min.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

namespace collsim::network {

IncrementalMaxMin::IncrementalMaxMin(const Routes& routes, const std::vector<double>& capacities)
    : routes_(routes),
      states_(routes.count()),
      positions_(routes.start(routes.count())),
      solver_(routes, static_cast<int>(capacities.size())) {
  for (const double capacity : capacities) resources_.push_back({capacity});
  for (int route = 0; Route & state : states_) {
    for (const int resource : routes[route++])
      state.min_capacity = std::min(state.min_capacity, capacities[resource]);
  }
}

void IncrementalMaxMin::set_weight(int route, double weight) {
  Route& state = states_[route];
  const double gain = weight - state.weight;
  if (gain == 0) return;
  for (std::uint32_t crossing = routes_.start(route); const int number : routes_[route]) {
    Resource& resource = resources_[number];
    if (resource.floor == never && !resource.gained) changed_.push_back(number);
    resource.weight += gain;
    resource.floor = std::min(resource.floor, state.rate);
    resource.gained |= gain > 0;
    if (state.weight == 0) {
      positions_[crossing] = static_cast<int>(resource.users.size());
      resource.users.push_back({route, crossing});
    } else if (weight == 0) {
      const User last = resource.users.back();
      resource.users[positions_[crossing]] = last;
      positions_[last.crossing] = positions_[crossing];
      resource.users.pop_back();
    }
    ++crossing;
  }
  state.weight = weight;
  if (weight == 0) state.rate = never;
}

// A resource always grants a rate of at least its capacity divided by its total weight.
bool IncrementalMaxMin::is_pinned(int route) const {
  const Route& state = states_[route];
  return state.rate * state.weight == state.min_capacity &&
         std::ranges::all_of(routes_[route], [&](int number) {
           return state.rate * resources_[number].weight <= resources_[number].capacity;
         });
}

// Sets problem_ to all that is joined to resource `seed` by routes whose rates are at least
// `floor`.
void IncrementalMaxMin::collect_problem(int seed, double floor) {
  problem_.flows.clear();
  problem_.constraints.clear();
  const auto enter = [&](int number) {
    if (std::exchange(resources_[number].update, updates_) != updates_)
      problem_.constraints.push_back({number, 0, 0});
  };
  enter(seed);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows in the loop
  for (std::size_t i = 0; i < problem_.constraints.size(); ++i) {
    const int number = problem_.constraints[i].resource;
    route_visits_ += static_cast<double>(resources_[number].users.size());
    double taken = 0;
    double weight = 0;
    for (const User user : resources_[number].users) {
      Route& state = states_[user.route];
      if (state.update != updates_ && (state.rate < floor || is_pinned(user.route))) {
        taken += state.rate * state.weight;
        continue;
      }
      weight += state.weight;
      if (std::exchange(state.update, updates_) == updates_) continue;
      problem_.flows.push_back({user.route, state.weight});
      for (const int other : routes_[user.route]) enter(other);
    }
    problem_.constraints[i] = {number, resources_[number].capacity - taken, weight};
  }
}

const std::vector<MaxMinProblem::Flow>& IncrementalMaxMin::update() {
  constexpr double margin = 1 - 1e-9;  // rates that differ only by rounding are equal
  ++updates_;
  solved_.clear();
  seeds_.clear();
  for (const int number : changed_) {
    Resource& resource = resources_[number];
    double floor = std::exchange(resource.floor, never);
    if (std::exchange(resource.gained, false))
      floor = std::min(floor, resource.capacity / resource.weight);
    if (resource.weight > 0) seeds_.emplace_back(floor, number);
  }
  // Lowest floor first: where two seeds' problems overlap, the lower floor's contains the other.
  boost::sort::pdqsort_branchless(seeds_.begin(), seeds_.end(),
                                  [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [floor, number] : seeds_) {
    if (resources_[number].update == updates_) continue;
    collect_problem(number, floor * margin);
    if (problem_.flows.empty()) continue;
    solver_.solve(problem_);
    for (const MaxMinProblem::Flow& flow : problem_.flows) states_[flow.route].rate = flow.rate;
    solved_.insert(solved_.end(), problem_.flows.begin(), problem_.flows.end());
  }
  changed_.clear();
  return solved_;
}

}  // namespace collsim::network
