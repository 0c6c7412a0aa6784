#include "topologies/max_flow.hpp"

#include <algorithm>

namespace collsim {

MaxFlow::MaxFlow(int nodes) : leaving_(nodes), level_(nodes, -1), next_(nodes), is_source_(nodes) {}

MaxFlow::MaxFlow(const Fabric& fabric, Direction direction) : MaxFlow(fabric.nodes().count()) {
  for (const LinkId id : fabric.links().ids()) {
    add_arc(fabric.far_end(id, opposite(direction)), fabric.far_end(id, direction),
            fabric.link(id).bandwidth.bits_per_second);
  }
}

NodeId MaxFlow::add_node() {
  leaving_.emplace_back();
  level_.push_back(-1);
  next_.push_back(0);
  is_source_.push_back(false);
  return NodeId(leaving_.size() - 1);
}

int MaxFlow::add_arc(NodeId from, NodeId to, Amount capacity) {
  const auto arc = static_cast<int>(capacities_.size());
  leaving_[from.value].push_back(2 * arc);
  leaving_[to.value].push_back((2 * arc) + 1);
  halves_.push_back({to.value, capacity});
  halves_.push_back({from.value, 0});
  capacities_.push_back(capacity);
  return arc;
}

void MaxFlow::set_capacity(int arc, Amount capacity) {
  const std::size_t half = 2 * static_cast<std::size_t>(arc);
  capacities_[arc] = capacity;
  halves_[half].room = capacity;
  halves_[half + 1].room = 0;
}

// Breadth first from the sinks, as far as the nearest source.
bool MaxFlow::label(std::span<const NodeId> sinks) {
  for (const int node : labelled_) level_[node] = -1;
  labelled_.clear();
  const auto reach = [&](int node, int level) {
    level_[node] = level;
    next_[node] = 0;
    labelled_.push_back(node);
  };
  for (const NodeId sink : sinks) reach(sink.value, 0);
  for (std::size_t i = 0; i < labelled_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    const int node = labelled_[i];
    if (is_source_[node]) return true;
    for (const int half : leaving_[node]) {
      const int before = halves_[half].to;
      if (level_[before] < 0 && halves_[half ^ 1].room > 0) reach(before, level_[node] + 1);
    }
  }
  return false;
}

// Fills one path down the levels. It keeps its own stack, as a path may be very long.
MaxFlow::Amount MaxFlow::augment(int source, Amount limit) {
  trail_.clear();
  for (int node = source; level_[node] != 0;) {
    if (next_[node] == leaving_[node].size()) {
      if (trail_.empty()) return 0;
      node = halves_[trail_.back() ^ 1].to;
      trail_.pop_back();
      ++next_[node];
      continue;
    }
    const int half = leaving_[node][next_[node]];
    if (halves_[half].room > 0 && level_[halves_[half].to] == level_[node] - 1) {
      trail_.push_back(half);
      node = halves_[half].to;
    } else {
      ++next_[node];
    }
  }
  for (const int half : trail_) limit = std::min(limit, halves_[half].room);
  for (const int half : trail_) {
    halves_[half].room -= limit;
    halves_[half ^ 1].room += limit;
    touched_.push_back(half / 2);
  }
  return limit;
}

MaxFlow::Amount MaxFlow::solve(std::span<const NodeId> sources, std::span<const NodeId> sinks,
                               Amount limit) {
  for (const int arc : touched_) set_capacity(arc, capacities_[arc]);
  touched_.clear();
  for (const NodeId source : sources) is_source_[source.value] = true;
  Amount flow = 0;
  while (flow < limit && label(sinks)) {
    for (const NodeId source : sources) {
      for (Amount added = 1; level_[source.value] > 0 && added > 0 && flow < limit; flow += added) {
        added = augment(source.value, limit - flow);
      }
    }
  }
  for (const NodeId source : sources) is_source_[source.value] = false;
  return flow;
}

NodeSet MaxFlow::side(std::span<const NodeId> terminals, Direction direction) const {
  NodeSet seen(leaving_.size(), false);
  std::vector<NodeId> open(terminals.begin(), terminals.end());
  for (const NodeId node : open) seen[node] = true;
  while (!open.empty()) {
    const NodeId node = open.back();
    open.pop_back();
    for (const int half : leaving_[node.value]) {
      const NodeId next(halves_[half].to);
      if (!seen[next] && halves_[direction == Direction::forward ? half : half ^ 1].room > 0) {
        seen[next] = true;
        open.push_back(next);
      }
    }
  }
  return seen;
}

}  // namespace collsim
