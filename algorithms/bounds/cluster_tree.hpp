#pragma once

#include <span>

#include "algorithms/problem.hpp"

namespace collsim::bounds {

/// The sets of ranks that become connected as a fabric's links are added, stage by stage. This is
/// single-linkage clustering.
class ClusterTree {
 public:
  struct Cluster {
    int size = 1;     ///< in ranks
    int parent = -1;  ///< none at the top
    /// What leaves it is at most this, since one cut around it is no wider.
    Bandwidth width{};
    int start = 0;  ///< in `order_`
  };

  ClusterTree(const Problem& problem, const IdVector<LinkId, int>& stages);

  /// Each rank alone comes first, and every parent comes after its children.
  const std::vector<Cluster>& clusters() const { return clusters_; }
  /// Its ranks, in no order.
  std::span<const int> members(const Cluster& cluster) const {
    return std::span(order_).subspan(cluster.start, cluster.size);
  }

 private:
  void put_in_order(int ranks);

  std::vector<Cluster> clusters_;
  std::vector<int> order_;
};

}  // namespace collsim::bounds
