#pragma once

#include <utility>
#include <vector>

#include "sim/network/arbiter.hpp"
#include "sim/network/date_heap.hpp"

namespace collsim::network {

/// Keeps the max-min level of each route as weights change, and solves again only what can move.
///
/// Max-min fairness raises all levels together, and freezes each route when one of its resources
/// fills. Up to some level, the floor, that goes just as it did before a change: to a route's old
/// level if it lost weight, and to where a resource could first fill if it gained. So routes below
/// the floor keep their levels and merely take up room, and the change cannot spread through them.
/// Nor can it through a route that fills its narrowest resource alone, and is sure to go on so.
class Sharing {
 public:
  /// `routes` must be complete, and outlive it.
  Sharing(const Routes& routes, const std::vector<double>& capacities);

  /// A route of no weight is idle.
  void weigh(int route, double weight);
  /// After weigh, solves. Returns the routes that may have a new level, with it.
  const std::vector<Contest::Claim>& update();
  /// See WorkGauge.
  double work() const { return looks_ + arbiter_.work(); }

 private:
  struct Route {
    double weight = 0;
    double level = never;
    double narrowest = never;
    std::uint64_t update = 0;  ///< the last that it was in a contest of
  };
  struct User {
    int route;
    std::uint32_t crossing;  ///< its place among the resources of all routes
  };
  struct Resource {
    double capacity;
    double weight = 0;
    double floor = never;  ///< while it has changes that are not solved
    bool gained = false;
    std::uint64_t update = 0;  ///< the last that it was in a contest of
    std::vector<User> users{};
  };

  bool is_pinned(int route) const;
  void gather(int seed, double floor);

  const Routes& routes_;
  std::vector<Route> states_;

  std::vector<int> places_;  // of each crossing, among its resource's users
  std::vector<Resource> resources_;
  std::vector<int> changed_;                   // resources
  std::vector<std::pair<double, int>> seeds_;  // those that are in use, after their floors
  std::uint64_t updates_ = 0;
  double looks_ = 0;
  Contest contest_;
  Arbiter arbiter_;
  std::vector<Contest::Claim> solved_;
};

}  // namespace collsim::network
