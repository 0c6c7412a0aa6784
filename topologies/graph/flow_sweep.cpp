#include "topologies/graph/flow_sweep.hpp"

#include <algorithm>

#include "base/hashing.hpp"

namespace collsim {

FlowSweep::FlowSweep(MaxFlow& flow, NodeId goal, std::span<const NodeId> nodes)
    : flow_(&flow), nodes_(nodes), scattered_(nodes.begin(), nodes.end()), ends_{goal} {
  for (std::size_t i = 1; i < scattered_.size(); ++i)
    std::swap(scattered_[i], scattered_[mix(0, i) % (i + 1)]);
}

void FlowSweep::start() {
  ends_.resize(1);
  flow_->clear_drains();
  flow_->add_drain(ends_.front());
}

void FlowSweep::pass(NodeId node) {
  ends_.push_back(node);
  flow_->add_drain(node);
}

// The backward search starts from the last few sinks added, and not from the original sink, which
// may have an arc from every node.
FlowSweep::Amount FlowSweep::flow_from(NodeId node, Amount limit) {
  const std::size_t few = ends_.size() > 3 ? 3 : ends_.size();
  return flow_->solve({&node, 1}, std::span(ends_).last(few), limit);
}

FlowSweep::Amount FlowSweep::lower_until_met(Amount demand,
                                             const std::function<Amount(NodeId, Amount)>& ease) {
  start();
  for (const NodeId node : scattered_) {
    for (Amount sent = 0; (sent = flow_from(node, demand)) < demand;) demand = ease(node, sent);
    pass(node);
  }
  return demand;
}

std::vector<NodeSet> FlowSweep::short_sets(Amount demand, int most) {
  start();
  NodeSet passed(flow_->nodes(), false);
  const auto passes = [&](NodeId node) {
    if (!passed[node] && flow_from(node, demand) == demand) {
      pass(node);
      passed[node] = true;
    }
    return bool(passed[node]);
  };
  std::vector<NodeSet> sets;
  if (std::ranges::all_of(scattered_, passes)) return sets;
  for (const NodeId node : nodes_) {
    if (passes(node)) continue;
    sets.push_back(flow_->side({&node, 1}, Direction::forward));
    sets.push_back(flow_->side(ends_, Direction::backward));
    sets.back().flip();
    if (--most == 0) break;
  }
  return sets;
}

// In the first round every node becomes a sink. That keeps flows short where most sets are tight,
// but hides any set that holds an earlier node. In the second round only nodes outside all tight
// sets become sinks.
std::vector<std::vector<NodeId>> FlowSweep::tight_sets(Amount demand, NodeId outsider) {
  NodeSet covered(flow_->nodes(), false);
  std::vector<std::vector<NodeId>> sets;
  for (const bool all_pass : {true, false}) {
    start();
    if (outsider.valid()) pass(outsider);
    for (const NodeId node : scattered_) {
      if (covered[node] || node == outsider) continue;
      const bool tight = flow_from(node, demand + 1) == demand;
      if (tight) {
        sets.push_back(flow_->listed_side({&node, 1}, Direction::forward));
        for (const NodeId member : sets.back()) covered[member] = true;
      }
      if (all_pass || !tight) pass(node);
    }
    if (sets.empty()) break;
  }
  return sets;
}

}  // namespace collsim
