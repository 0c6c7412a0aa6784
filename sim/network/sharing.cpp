#include "sim/network/sharing.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <utility>

namespace collsim::network {

Sharing::Sharing(const Routes& routes, const std::vector<double>& capacities)
    : routes_(routes),
      states_(routes.count()),
      places_(routes.start(routes.count())),
      arbiter_(routes, static_cast<int>(capacities.size())) {
  for (const double capacity : capacities) resources_.push_back({capacity});
  for (int route = 0; Route & state : states_) {
    for (const int resource : routes[route++])
      state.narrowest = std::min(state.narrowest, capacities[resource]);
  }
}

void Sharing::weigh(int route, double weight) {
  Route& state = states_[route];
  const double gain = weight - state.weight;
  if (gain == 0) return;
  for (std::uint32_t crossing = routes_.start(route); const int number : routes_[route]) {
    Resource& resource = resources_[number];
    if (resource.floor == never && !resource.gained) changed_.push_back(number);
    resource.weight += gain;
    resource.floor = std::min(resource.floor, state.level);
    resource.gained |= gain > 0;
    if (state.weight == 0) {
      places_[crossing] = static_cast<int>(resource.users.size());
      resource.users.push_back({route, crossing});
    } else if (weight == 0) {
      const User last = resource.users.back();
      resource.users[places_[crossing]] = last;
      places_[last.crossing] = places_[crossing];
      resource.users.pop_back();
    }
    ++crossing;
  }
  state.weight = weight;
  if (weight == 0) state.level = never;
}

// No resource gives a share less than its capacity over all its weight.
bool Sharing::is_pinned(int route) const {
  const Route& state = states_[route];
  return state.level * state.weight == state.narrowest &&
         std::ranges::all_of(routes_[route], [&](int number) {
           return state.level * resources_[number].weight <= resources_[number].capacity;
         });
}

// All that is joined to `seed` by routes at the floor or above.
void Sharing::gather(int seed, double floor) {
  contest_.claims.clear();
  contest_.supplies.clear();
  const auto enter = [&](int number) {
    if (std::exchange(resources_[number].update, updates_) != updates_)
      contest_.supplies.push_back({number, 0, 0});
  };
  enter(seed);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows
  for (std::size_t i = 0; i < contest_.supplies.size(); ++i) {
    const int number = contest_.supplies[i].resource;
    looks_ += static_cast<double>(resources_[number].users.size());
    double taken = 0;
    double weight = 0;
    for (const User user : resources_[number].users) {
      Route& state = states_[user.route];
      if (state.update != updates_ && (state.level < floor || is_pinned(user.route))) {
        taken += state.level * state.weight;
        continue;
      }
      weight += state.weight;
      if (std::exchange(state.update, updates_) == updates_) continue;
      contest_.claims.push_back({user.route, state.weight});
      for (const int other : routes_[user.route]) enter(other);
    }
    contest_.supplies[i] = {number, resources_[number].capacity - taken, weight};
  }
}

const std::vector<Contest::Claim>& Sharing::update() {
  constexpr double margin = 1 - 1e-9;  // levels that differ only by rounding are one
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
  // What a low floor gathers includes all that a higher one would, wherever they meet.
  boost::sort::pdqsort_branchless(seeds_.begin(), seeds_.end(),
                                  [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [floor, number] : seeds_) {
    if (resources_[number].update == updates_) continue;
    gather(number, floor * margin);
    if (contest_.claims.empty()) continue;
    arbiter_.settle(contest_);
    for (const Contest::Claim& claim : contest_.claims) states_[claim.route].level = claim.level;
    solved_.insert(solved_.end(), contest_.claims.begin(), contest_.claims.end());
  }
  changed_.clear();
  return solved_;
}

}  // namespace collsim::network
