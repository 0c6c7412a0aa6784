// Maximum flows from each of many nodes to one sink, for little more than the cost of one flow.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "topologies/graph/max_flow.hpp"

namespace collsim {

/// A node that can send the demand to the sink lies in no cut of lower capacity, so it can serve as
/// an extra sink for later flows (Hao and Orlin, 1994). Nodes are visited in a pseudo-random order,
/// so that every node soon has a sink nearby. A sweep overwrites the implicit sinks of its MaxFlow.
class FlowSweep {
 public:
  using Amount = MaxFlow::Amount;

  /// `flow` must outlive the sweep.
  FlowSweep(MaxFlow& flow, NodeId sink, std::span<const NodeId> nodes);

  /// Lowers the demand until every node can send it, and returns the final demand. `relax` is
  /// called with a node that falls short and the amount that the node can send. It returns a new
  /// demand, which the nodes already checked must still meet, and it may change capacities.
  Amount lower_until_feasible(Amount demand, const std::function<Amount(NodeId, Amount)>& relax);

  /// Returns two node sets for each node that cannot send the demand: the smallest and then the
  /// largest source side of its minimum cut. Takes nodes in the order given, and stops after `most`
  /// such nodes.
  std::vector<NodeSet> deficient_sets(Amount demand, int most);

  /// Returns the smallest tight set around each node that lies in one, with that node first. A set
  /// is tight if its outgoing capacity equals the demand and it holds neither the sink nor
  /// `excluded`. Nodes in a set already returned may be skipped. Every node must be able to send
  /// the demand.
  std::vector<std::vector<NodeId>> tight_sets(Amount demand, NodeId excluded = NodeId());

 private:
  void reset_sinks();
  void add_sink(NodeId node);
  Amount flow_from(NodeId node, Amount limit);

  MaxFlow* flow_;
  std::span<const NodeId> nodes_;
  std::vector<NodeId> shuffled_;
  std::vector<NodeId> sinks_;  // the sink, and then the nodes that met the demand
};

}  // namespace collsim
