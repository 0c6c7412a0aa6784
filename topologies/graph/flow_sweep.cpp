#include "topologies/graph/flow_sweep.hpp"

#include <algorithm>

#include "base/hashing.hpp"

namespace collsim {

FlowSweep::FlowSweep(MaxFlow& flow, NodeId sink, std::span<const NodeId> nodes)
    : flow_(&flow), nodes_(nodes), shuffled_(nodes.begin(), nodes.end()), sinks_{sink} {
  for (std::size_t i = 1; i < shuffled_.size(); ++i)
    std::swap(shuffled_[i], shuffled_[mix(0, i) % (i + 1)]);
}

void FlowSweep::reset_sinks() {
  sinks_.resize(1);
  flow_->clear_implicit_sinks();
  flow_->add_implicit_sink(sinks_.front());
}

void FlowSweep::add_sink(NodeId node) {
  sinks_.push_back(node);
  flow_->add_implicit_sink(node);
}

// The backward search starts from the last few sinks added, and not from the original sink, which
// may have an arc from every node.
FlowSweep::Amount FlowSweep::flow_from(NodeId node, Amount limit) {
  const std::size_t few = sinks_.size() > 3 ? 3 : sinks_.size();
  return flow_->solve({&node, 1}, std::span(sinks_).last(few), limit);
}

FlowSweep::Amount FlowSweep::lower_until_feasible(
    Amount demand, const std::function<Amount(NodeId, Amount)>& relax) {
  reset_sinks();
  for (const NodeId node : shuffled_) {
    for (Amount sent = 0; (sent = flow_from(node, demand)) < demand;) demand = relax(node, sent);
    add_sink(node);
  }
  return demand;
}

std::vector<NodeSet> FlowSweep::deficient_sets(Amount demand, int most) {
  reset_sinks();
  NodeSet is_sink(flow_->nodes(), false);
  const auto meets_demand = [&](NodeId node) {
    if (!is_sink[node] && flow_from(node, demand) == demand) {
      add_sink(node);
      is_sink[node] = true;
    }
    return bool(is_sink[node]);
  };
  std::vector<NodeSet> sets;
  if (std::ranges::all_of(shuffled_, meets_demand)) return sets;
  for (const NodeId node : nodes_) {
    if (meets_demand(node)) continue;
    sets.push_back(flow_->side({&node, 1}, Direction::forward));
    sets.push_back(flow_->side(sinks_, Direction::backward));
    sets.back().flip();
    if (--most == 0) break;
  }
  return sets;
}

// In the first round every node becomes a sink. That keeps flows short where most sets are tight,
// but hides any set that holds an earlier node. In the second round only nodes outside all tight
// sets become sinks.
std::vector<std::vector<NodeId>> FlowSweep::tight_sets(Amount demand, NodeId excluded) {
  NodeSet covered(flow_->nodes(), false);
  std::vector<std::vector<NodeId>> sets;
  for (const bool all_become_sinks : {true, false}) {
    reset_sinks();
    if (excluded.valid()) add_sink(excluded);
    for (const NodeId node : shuffled_) {
      if (covered[node] || node == excluded) continue;
      const bool tight = flow_from(node, demand + 1) == demand;
      if (tight) {
        sets.push_back(flow_->side_as_list({&node, 1}, Direction::forward));
        for (const NodeId member : sets.back()) covered[member] = true;
      }
      if (all_become_sinks || !tight) add_sink(node);
    }
    if (sets.empty()) break;
  }
  return sets;
}

}  // namespace collsim
