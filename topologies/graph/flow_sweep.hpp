// The flow from each of many nodes to one goal, for little more than the cost of one.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "topologies/graph/max_flow.hpp"

namespace collsim {

/// A node that can send the demand lies in no set that lets out less, so later flows may end there
/// as well as at the goal (Hao and Orlin, 1994). Nodes are taken in a scattered order, so that such
/// a node is soon near every other. A sweep takes over the drains of its flow.
class FlowSweep {
 public:
  using Amount = MaxFlow::Amount;

  /// `flow` must outlive it.
  FlowSweep(MaxFlow& flow, NodeId goal, std::span<const NodeId> nodes);

  /// Goes on until each node can send the demand, and returns that. `ease` is given a node that
  /// cannot and what it can send, and returns a new demand, which the nodes that passed must still
  /// meet. It may change capacities.
  Amount lower_until_met(Amount demand, const std::function<Amount(NodeId, Amount)>& ease);

  /// For each node that cannot send the demand, in the order given: the smallest set around it that
  /// lets out the least, and then the largest. It stops after `most` such nodes.
  std::vector<NodeSet> short_sets(Amount demand, int most);

  /// Each node must be able to send the demand. A set is tight if it lets out no more, and lacks
  /// the goal and `outsider`, if there is one. This gives the smallest tight set around each node
  /// that has any, that node first, but may pass over nodes that are in the sets given.
  std::vector<std::vector<NodeId>> tight_sets(Amount demand, NodeId outsider = NodeId());

 private:
  void start();
  void pass(NodeId node);
  Amount flow_from(NodeId node, Amount limit);

  MaxFlow* flow_;
  std::span<const NodeId> nodes_;
  std::vector<NodeId> scattered_;
  std::vector<NodeId> ends_;  // the goal, and then the nodes that passed
};

}  // namespace collsim
