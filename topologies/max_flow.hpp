#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Dinic's maximum flow in whole numbers, for many queries on one graph. A query takes sets of
/// terminals, stops at a limit, and undoes only the arcs that the last query touched.
class MaxFlow {
 public:
  using Amount = std::int64_t;
  static constexpr Amount unlimited = std::numeric_limits<Amount>::max();

  explicit MaxFlow(int nodes);
  /// A fabric's links, followed in `direction`, in bits a second. Arc i is link i.
  MaxFlow(const Fabric& fabric, Direction direction);

  NodeId add_node();
  /// Returns the arc's number.
  int add_arc(NodeId from, NodeId to, Amount capacity);
  void set_capacity(int arc, Amount capacity);

  /// The most that can flow, or `limit` if that is less. Sources and sinks must be disjoint.
  Amount solve(std::span<const NodeId> sources, std::span<const NodeId> sinks,
               Amount limit = unlimited);
  Amount solve(NodeId source, NodeId sink, Amount limit = unlimited) {
    return solve({&source, 1}, {&sink, 1}, limit);
  }

  /// After a solve that found the maximum: the nodes that `terminals` still reach or, backward,
  /// that still reach them. That is the smallest side of a minimum cut around them.
  NodeSet side(std::span<const NodeId> terminals, Direction direction) const;

 private:
  struct HalfArc {
    int to;
    Amount room;
  };

  bool label(std::span<const NodeId> sinks);
  Amount augment(int source, Amount limit);

  std::vector<HalfArc> halves_;  // arc i and its reverse are 2i and 2i + 1
  std::vector<Amount> capacities_;
  std::vector<std::vector<int>> leaving_;
  std::vector<int> touched_;
  std::vector<int> level_;  // arcs to the nearest sink, or -1
  std::vector<std::size_t> next_;
  std::vector<bool> is_source_;
  std::vector<int> labelled_;
  std::vector<int> trail_;
};

}  // namespace collsim
