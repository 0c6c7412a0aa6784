// Maximum flow, which the cuts, the bounds and the forests are built on.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Dinic's maximum flow in integers, for many queries on one graph. A query takes sets of
/// terminals, stops at a limit, and takes time only for the arcs that it visits.
class MaxFlow {
 public:
  using Amount = std::int64_t;
  static constexpr Amount unlimited = std::numeric_limits<Amount>::max();

  explicit MaxFlow(int nodes);
  /// Builds the graph of a fabric's links, followed in `direction`, with capacities in bits per
  /// second. Arc i is link i.
  MaxFlow(const Fabric& fabric, Direction direction);

  int nodes() const { return static_cast<int>(leaving_.size()); }
  NodeId add_node();
  /// Adds an arc, and returns its index.
  int add_arc(NodeId from, NodeId to, Amount capacity);
  void set_capacity(int arc, Amount capacity);
  /// Makes `node` a sink of every query in which it is not a source. With many sinks, name a few in
  /// the query and make the rest implicit: that saves a backward search from all of them.
  void add_implicit_sink(NodeId node);
  void clear_implicit_sinks();

  /// Returns the maximum flow, or `limit` if that is less. Sources and sinks must be disjoint.
  Amount solve(std::span<const NodeId> sources, std::span<const NodeId> sinks,
               Amount limit = unlimited);
  Amount solve(NodeId source, NodeId sink, Amount limit = unlimited) {
    return solve({&source, 1}, {&sink, 1}, limit);
  }

  /// Returns the nodes that `terminals` reach in the residual graph or, backward, that reach them.
  /// After a solve that found the maximum, this is the smallest side of a minimum cut around
  /// `terminals`.
  NodeSet side(std::span<const NodeId> terminals, Direction direction) const;
  /// Returns the nodes of `side` as a list, in time that depends only on those nodes.
  std::vector<NodeId> side_as_list(std::span<const NodeId> terminals, Direction direction) const;

 private:
  struct HalfArc {
    int to;
    Amount residual;
  };

  /// A breadth-first search from the sources or from the sinks. It records its level graph: every
  /// arc on a shortest path back to its start.
  struct Search {
    /// Stands for a parent arc at an implicit sink that the backward search has found.
    static constexpr int at_sink = -2;

    struct Label {
      int level = -1;
      int parent_arc = -1;  ///< the first parent arc that may be unsaturated
    };
    /// An arc of the level graph, in a linked list of one node's parent arcs.
    struct ParentArc {
      int half;
      int parent;
      int next;
    };
    std::vector<Label> labels;
    std::vector<ParentArc> parent_arcs;
    std::vector<int> seen;
    std::size_t expanded = 0;  ///< how many nodes of `seen` are expanded
    std::size_t arcs = 0;      ///< total degree of `seen`, without implicit sinks that end a path
    std::vector<int> path;     ///< the last path traced, as indices of parent arcs

    bool exhausted() const { return expanded == seen.size(); }
    void add_parent_arc(int node, int half, int parent) {
      parent_arcs.push_back({half, parent, labels[node].parent_arc});
      labels[node].parent_arc = static_cast<int>(parent_arcs.size()) - 1;
    }
  };

  void visit(Search& search, int node, int level) const;
  void start_search(Search& search, std::span<const NodeId> ends) const;
  bool expand_forward();
  void expand_backward();
  bool build_level_graph(std::span<const NodeId> sources, std::span<const NodeId> sinks);
  bool trace_path(Search& search, int from) const;
  Amount augment(Amount limit);

  std::vector<HalfArc> half_arcs_;  // arc i and its reverse are 2i and 2i + 1
  std::vector<std::vector<int>> leaving_;
  std::vector<int> touched_;
  std::vector<bool> is_touched_;
  std::vector<bool> is_implicit_sink_;
  bool has_implicit_sinks_ = false;
  Search forward_;
  Search backward_;
  std::vector<int> meeting_nodes_;
  mutable std::vector<bool> visited_;  // all false between calls
};

}  // namespace collsim
