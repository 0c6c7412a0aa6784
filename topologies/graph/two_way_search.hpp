#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Dijkstra's search from both ends of one path. The two halves meet at a large switch without
/// going through its ports, so the cost goes by the boxes at the ends and not by the fabric.
class TwoWaySearch {
 public:
  using LinkCosts = IdVector<LinkId, double>;

  explicit TwoWaySearch(const Fabric& fabric);

  /// The least, over all paths, of the largest `slowness` on one. Infinite if there is no path.
  double least_slowness(NodeId from, NodeId to, const LinkCosts& slowness);
  /// Every link of every shortest path that has none slower than `slowest`, sorted by where it
  /// starts and then by id. Lengths are whole numbers above 0.
  std::vector<LinkId> shortest_ways(NodeId from, NodeId to, const LinkCosts& slowness,
                                    double slowest, const LinkCosts& length);

  /// Links looked at so far.
  std::uint64_t work() const { return work_; }

 private:
  struct Half {
    Direction direction;
    IdVector<NodeId, double> cost;
    std::vector<NodeId> reached{};
    std::vector<std::tuple<double, std::size_t, NodeId>> open{};  ///< with its number of links
    std::vector<LinkId> tight{};  ///< links that were as good as any to where they led
  };

  template <class Extend, class Join>
  double search(NodeId from, NodeId to, const Extend& extend, const Join& join);
  void reach(Half& half, NodeId node, double cost) const;

  const Fabric* fabric_;
  std::array<Half, 2> halves_;
  IdVector<NodeId, std::uint64_t> marks_;
  std::uint64_t last_mark_ = 0;
  std::uint64_t work_ = 0;
};

}  // namespace collsim
