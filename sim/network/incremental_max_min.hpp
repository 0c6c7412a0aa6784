// Keeps each route's max-min rate as weights change, and solves again only for those that can move.
#pragma once

#include <utility>
#include <vector>

#include "sim/network/event_heap.hpp"
#include "sim/network/max_min_solver.hpp"

namespace collsim::network {

/// Max-min fairness raises all rates together, and freezes each route when one of its resources
/// saturates. After a change, that goes just as before up to some rate, the floor: a route's old
/// rate if the route lost weight, or the rate at which a resource could first saturate if it gained
/// weight. Routes below the floor keep their rates and merely use up capacity, so the change cannot
/// spread through them. Nor can it spread through a pinned route: one that fills its narrowest
/// resource alone, and is sure to go on doing so.
class IncrementalMaxMin {
 public:
  /// `routes` must be complete, and outlive it.
  IncrementalMaxMin(const Routes& routes, const std::vector<double>& capacities);

  /// A route of no weight is idle.
  void set_weight(int route, double weight);
  /// Solves for the new weights. Returns the flows whose rates may have changed.
  const std::vector<MaxMinProblem::Flow>& update();
  /// The work done so far, in the units of WorkLimit.
  double work() const { return route_visits_ + solver_.work(); }

 private:
  struct Route {
    double weight = 0;
    double rate = never;
    double min_capacity = never;
    std::uint64_t update = 0;  ///< the last update that solved for it
  };
  struct User {
    int route;
    std::uint32_t crossing;  ///< an index into the concatenated resources of all routes
  };
  struct Resource {
    double capacity;
    double weight = 0;
    double floor = never;  ///< finite while the resource has unsolved changes
    bool gained = false;
    std::uint64_t update = 0;  ///< the last update that solved for it
    std::vector<User> users{};
  };

  bool is_pinned(int route) const;
  void collect_problem(int seed, double floor);

  const Routes& routes_;
  std::vector<Route> states_;

  std::vector<int> positions_;  // each crossing's index in its resource's users
  std::vector<Resource> resources_;
  std::vector<int> changed_;                   // resources
  std::vector<std::pair<double, int>> seeds_;  // floor and id of changed resources in use
  std::uint64_t updates_ = 0;
  double route_visits_ = 0;
  MaxMinProblem problem_;
  MaxMinSolver solver_;
  std::vector<MaxMinProblem::Flow> solved_;
};

}  // namespace collsim::network
