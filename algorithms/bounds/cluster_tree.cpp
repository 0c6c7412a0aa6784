#include "algorithms/bounds/cluster_tree.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <utility>

namespace collsim::bounds {
namespace {

using Cluster = ClusterTree::Cluster;

/// The connected components of the links that have been added.
class Components {
 public:
  Components(const Problem& problem, std::vector<Cluster>& clusters)
      : clusters_(clusters), joined_(problem.fabric().nodes().size()) {
    const Fabric& fabric = problem.fabric();
    for (const NodeId node : fabric.nodes().ids())
      components_.push_back({fabric.bandwidth_at(node, Direction::forward)});
    for (const NodeId node : problem.nodes()) {
      Component& own = components_[node.value];
      own.ranks = 1;
      own.cluster = static_cast<int>(clusters_.size());
      clusters_.push_back({.width = own.leaving});
    }
  }

  void add(const Link& link) {
    const std::size_t a = joined_.find_set(link.from.value);
    const std::size_t b = joined_.find_set(link.to.value);
    components_[a].leaving.bits_per_second -= link.bandwidth.bits_per_second;
    changed_.push_back(a);
    if (a == b) return;
    const Component one = components_[a];
    const Component other = components_[b];
    Component both{one.leaving, one.ranks + other.ranks, std::max(one.cluster, other.cluster)};
    both.leaving += other.leaving;
    if (one.ranks > 0 && other.ranks > 0) {
      both.cluster = -1;
      for (const int cluster : {one.cluster, other.cluster}) {
        if (cluster >= 0) merged_.emplace_back(cluster, a);
      }
    }
    joined_.link(a, b);
    components_[joined_.find_set(a)] = both;
  }

  void end_stage() {
    for (const std::size_t node : std::exchange(changed_, {})) {
      Component& own = components_[joined_.find_set(node)];
      if (own.ranks == 0) continue;
      if (own.cluster < 0) {
        own.cluster = static_cast<int>(clusters_.size());
        clusters_.push_back({.size = own.ranks, .width = own.leaving});
      }
      clusters_[own.cluster].width = std::min(clusters_[own.cluster].width, own.leaving);
    }
    for (const auto& [cluster, node] : std::exchange(merged_, {}))
      clusters_[cluster].parent = components_[joined_.find_set(node)].cluster;
  }

 private:
  struct Component {
    Bandwidth leaving;  ///< bandwidth of the links that are still to be added
    int ranks = 0;
    int cluster = -1;  ///< -1 if the component has no rank, or gained one in this stage
  };

  std::vector<Cluster>& clusters_;
  boost::disjoint_sets_with_storage<> joined_;
  std::vector<Component> components_;
  // Nodes whose components changed in this stage.
  std::vector<std::size_t> changed_;
  // Clusters merged in this stage, each with one of its nodes.
  std::vector<std::pair<int, std::size_t>> merged_;
};

}  // namespace

ClusterTree::ClusterTree(const Problem& problem, const IdVector<LinkId, int>& stages) {
  std::map<int, std::vector<LinkId>> links_by_stage;
  for (const LinkId link : stages.ids()) links_by_stage[stages[link]].push_back(link);
  Components components(problem, clusters_);
  for (const auto& [stage, links] : links_by_stage) {
    for (const LinkId link : links) components.add(problem.fabric().link(link));
    components.end_stage();
  }
  order_members(problem.ranks());
}

void ClusterTree::order_members(int ranks) {
  order_.resize(ranks);
  std::vector<int> next_free(clusters_.size());
  int next_at_top = 0;
  for (int index = static_cast<int>(clusters_.size()) - 1; index >= 0; --index) {
    Cluster& cluster = clusters_[index];
    int& next = cluster.parent < 0 ? next_at_top : next_free[cluster.parent];
    next_free[index] = cluster.start = std::exchange(next, next + cluster.size);
    if (index < ranks) order_[cluster.start] = index;
  }
}

}  // namespace collsim::bounds
