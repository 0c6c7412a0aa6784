#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Dinic's maximum flow in whole numbers, for many queries on one graph. A query takes sets of
/// terminals, stops at a limit, and costs only what it visits.
class MaxFlow {
 public:
  using Amount = std::int64_t;
  static constexpr Amount unlimited = std::numeric_limits<Amount>::max();

  explicit MaxFlow(int nodes);
  /// A fabric's links, followed in `direction`, in bits a second. Arc i is link i.
  MaxFlow(const Fabric& fabric, Direction direction);

  int nodes() const { return static_cast<int>(leaving_.size()); }
  NodeId add_node();
  /// Returns the arc's number.
  int add_arc(NodeId from, NodeId to, Amount capacity);
  void set_capacity(int arc, Amount capacity);
  /// Makes the node a sink of every query of which it is not a source. Naming a few of many sinks
  /// in the query, and leaving the rest to this, saves a search from them all.
  void add_drain(NodeId node);
  void clear_drains();

  /// The most that can flow, or `limit` if that is less. Sources and sinks must be disjoint.
  Amount solve(std::span<const NodeId> sources, std::span<const NodeId> sinks,
               Amount limit = unlimited);
  Amount solve(NodeId source, NodeId sink, Amount limit = unlimited) {
    return solve({&source, 1}, {&sink, 1}, limit);
  }

  /// After a solve that found the maximum: the nodes that `terminals` still reach or, backward,
  /// that still reach them. That is the smallest side of a minimum cut around them.
  NodeSet side(std::span<const NodeId> terminals, Direction direction) const;
  /// The same as a list, at a cost that goes by its length.
  std::vector<NodeId> listed_side(std::span<const NodeId> terminals, Direction direction) const;

 private:
  struct HalfArc {
    int to;
    Amount room;
  };

  /// A breadth-first search from one end, which keeps every shortest way back to it.
  struct Search {
    /// In place of a way, at a drain that a search from the sinks has found.
    static constexpr int at_end = -2;

    struct Label {
      int level = -1;
      int way = -1;  ///< the first of its ways back that may have room
    };
    struct Way {
      int half;
      int back_to;
      int next;
    };
    std::vector<Label> labels;
    std::vector<Way> ways;
    std::vector<int> seen;
    std::size_t expanded = 0;  ///< of `seen`
    std::size_t arcs = 0;      ///< at all the nodes seen, but for the drains that end a way
    std::vector<int> trail;    ///< of ways

    bool exhausted() const { return expanded == seen.size(); }
    void add_way(int node, int half, int back_to) {
      ways.push_back({half, back_to, labels[node].way});
      labels[node].way = static_cast<int>(ways.size()) - 1;
    }
  };

  void reach(Search& search, int node, int level) const;
  void start(Search& search, std::span<const NodeId> ends) const;
  bool widen_ahead();
  void widen_behind();
  bool meet(std::span<const NodeId> sources, std::span<const NodeId> sinks);
  bool trace(Search& search, int from) const;
  Amount augment(Amount limit);

  std::vector<HalfArc> halves_;  // arc i and its reverse are 2i and 2i + 1
  std::vector<std::vector<int>> leaving_;
  std::vector<int> touched_;
  std::vector<bool> is_touched_;
  std::vector<bool> is_drain_;
  bool has_drains_ = false;
  Search ahead_;
  Search behind_;
  std::vector<int> meetings_;
  mutable std::vector<bool> listed_;  // all false between calls
};

}  // namespace collsim
