#pragma once

#include <boost/container/flat_set.hpp>
#include <boost/pending/disjoint_sets.hpp>
#include <boost/property_map/vector_property_map.hpp>
#include <vector>

#include "sim/flow_network.hpp"

namespace collsim {

/// Estimates the max-min solver's work. Whenever flows begin or end, it goes over all the flows
/// that are linked to them by shared resources.
class EffortMeter {
 public:
  /// All routes are added, in order, before any flow begins.
  void add_route(const std::vector<ResourceId>& resources) {
    for (const ResourceId resource : resources) {
      while (std::ssize(flows_) <= resource.value) {
        linked_.make_set(static_cast<int>(flows_.size()));
        flows_.push_back(0);
      }
      linked_.union_set(resources.front().value, resource.value);
    }
    first_resource_.add(resources.front().value);
  }

  void change(RouteId route, int flows) {
    const int group = linked_.find_set(first_resource_[route]);
    flows_[group] += flows;
    changed_.insert(group);
  }

  void solve() {
    for (const int group : changed_) total_ += flows_[group];
    changed_.clear();
  }

  std::uint64_t total() const { return total_; }

 private:
  using Table = boost::vector_property_map<int>;
  boost::disjoint_sets<Table, Table> linked_{Table(), Table()};
  IdVector<RouteId, int> first_resource_;
  std::vector<int> flows_;  // by group
  boost::container::flat_set<int> changed_;
  std::uint64_t total_ = 0;
};

}  // namespace collsim
