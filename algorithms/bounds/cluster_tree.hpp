// Hierarchical clustering of ranks, from which the tiers of a network are found.
#pragma once

#include <span>

#include "algorithms/problem.hpp"

namespace collsim::bounds {

/// The sets of ranks that become connected as a fabric's links are added, stage by stage. This is
/// single-linkage clustering.
class ClusterTree {
 public:
  struct Cluster {
    int size = 1;     ///< number of ranks
    int parent = -1;  ///< -1 for a top-level cluster
    /// An upper bound on the bandwidth that can leave the cluster: that of one cut around it.
    Bandwidth width{};
    int start = 0;  ///< index of the first member in `order_`
  };

  ClusterTree(const Problem& problem, const IdVector<LinkId, int>& stages);

  /// The single ranks come first, and every parent comes after its children.
  const std::vector<Cluster>& clusters() const { return clusters_; }
  /// Returns the cluster's ranks, in no particular order.
  std::span<const int> members(const Cluster& cluster) const {
    return std::span(order_).subspan(cluster.start, cluster.size);
  }

 private:
  void order_members(int ranks);

  std::vector<Cluster> clusters_;
  std::vector<int> order_;
};

}  // namespace collsim::bounds
