// Estimates the work of a max-min solver that takes no shortcuts, the same way in every engine.
#pragma once

#include <boost/pending/disjoint_sets.hpp>
#include <utility>
#include <vector>

#include "sim/network/flow_network.hpp"

namespace collsim {

/// Whenever flows begin or end, such a solver visits every flow of their group: the connected
/// component of routes that share resources.
class EffortMeter {
 public:
  /// All routes are added, in order, before any flow begins.
  void add_route(const std::vector<ResourceId>& resources) {
    for (const ResourceId resource : resources) {
      while (std::ssize(groups_) <= resource.value) {
        parents_.push_back(static_cast<int>(groups_.size()));
        ranks_.push_back(0);
        groups_.emplace_back();
      }
      disjoint_sets().union_set(resources.front().value, resource.value);
    }
    first_resource_.add(resources.front().value);
  }

  int group_of(RouteId route) { return disjoint_sets().find_set(first_resource_[route]); }

  void change(RouteId route, int flows) { change_group(group_of(route), flows); }
  void change_group(int number, int flows) {
    Group& group = groups_[number];
    group.flows += flows;
    if (!std::exchange(group.changed, true)) changed_.push_back(number);
  }

  void count_solver_pass() {
    for (const int number : changed_) {
      total_ += groups_[number].flows;
      groups_[number].changed = false;
    }
    changed_.clear();
  }

  std::uint64_t total() const { return total_; }

 private:
  struct Group {
    int flows = 0;
    bool changed = false;
  };

  boost::disjoint_sets<int*, int*> disjoint_sets() { return {ranks_.data(), parents_.data()}; }

  std::vector<int> ranks_;
  std::vector<int> parents_;
  IdVector<RouteId, int> first_resource_;
  std::vector<Group> groups_;
  std::vector<int> changed_;
  std::uint64_t total_ = 0;
};

}  // namespace collsim
