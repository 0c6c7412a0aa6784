// Each phase searches from both ends, and expands the search that has done less work, as in
// Bläsius, Friedrich and Weyand, "Efficiently Computing Maximum Flows in Scale-Free Networks". The
// two searches meet at a large switch without either scanning all its ports.
#include "topologies/graph/max_flow.hpp"

#include <algorithm>
#include <utility>

namespace collsim {

MaxFlow::MaxFlow(int nodes) {
  for (int node = 0; node < nodes; ++node) add_node();
}

MaxFlow::MaxFlow(const Fabric& fabric, Direction direction) : MaxFlow(fabric.nodes().count()) {
  for (const NodeId node : fabric.nodes().ids()) {
    leaving_[node.value].reserve(fabric.links_at(node, Direction::forward).size() +
                                 fabric.links_at(node, Direction::backward).size() + 1);
  }
  for (const LinkId id : fabric.links().ids()) {
    add_arc(fabric.far_end(id, opposite(direction)), fabric.far_end(id, direction),
            fabric.link(id).bandwidth.bits_per_second);
  }
}

NodeId MaxFlow::add_node() {
  leaving_.emplace_back();
  is_drain_.push_back(false);
  listed_.push_back(false);
  ahead_.labels.emplace_back();
  behind_.labels.emplace_back();
  return NodeId(leaving_.size() - 1);
}

int MaxFlow::add_arc(NodeId from, NodeId to, Amount capacity) {
  const auto arc = static_cast<int>(is_touched_.size());
  leaving_[from.value].push_back(2 * arc);
  leaving_[to.value].push_back((2 * arc) + 1);
  halves_.push_back({to.value, capacity});
  halves_.push_back({from.value, 0});
  is_touched_.push_back(false);
  return arc;
}

void MaxFlow::set_capacity(int arc, Amount capacity) {
  halves_[2 * arc].room = capacity;
  halves_[(2 * arc) + 1].room = 0;
}

void MaxFlow::add_drain(NodeId node) {
  is_drain_[node.value] = true;
  has_drains_ = true;
}

void MaxFlow::clear_drains() {
  is_drain_.assign(is_drain_.size(), false);
  has_drains_ = false;
}

void MaxFlow::reach(Search& search, int node, int level) const {
  search.labels[node].level = level;
  search.seen.push_back(node);
  search.arcs += leaving_[node].size();
}

void MaxFlow::start(Search& search, std::span<const NodeId> ends) const {
  for (const int node : search.seen) search.labels[node] = {};
  search.seen.clear();
  search.ways.clear();
  search.expanded = search.arcs = 0;
  for (const NodeId end : ends) reach(search, end.value, 0);
}

// Expands one more level. Returns true if it met the backward search at a node that is no implicit
// sink.
bool MaxFlow::widen_ahead() {
  bool touched = false;
  const int level = ahead_.labels[ahead_.seen.back()].level + 1;
  for (const std::size_t end = ahead_.seen.size(); ahead_.expanded < end;) {
    const int from = ahead_.seen[ahead_.expanded++];
    if (level > 1 && is_drain_[from]) continue;
    for (const int half : leaving_[from]) {
      const auto [next, room] = halves_[half];
      const int known = ahead_.labels[next].level;
      if (room == 0 || known == 0) continue;
      const bool drains = is_drain_[next];
      if (known < 0) {
        reach(ahead_, next, level);
        if (drains) ahead_.arcs -= leaving_[next].size();
        const bool met = !drains && behind_.labels[next].level >= 0;
        if (drains || met) meetings_.push_back(next);
        touched = touched || met;
      }
      if (known < 0 || known == level || drains) ahead_.add_way(next, half, from);
    }
  }
  return touched;
}

void MaxFlow::widen_behind() {
  const int level = behind_.labels[behind_.seen.back()].level + 1;
  for (const std::size_t end = behind_.seen.size(); behind_.expanded < end;) {
    const int from = behind_.seen[behind_.expanded++];
    for (const int half : leaving_[from]) {
      if (halves_[half ^ 1].room == 0) continue;
      const int next = halves_[half].to;
      Search::Label& label = behind_.labels[next];
      if (label.level < 0) {
        reach(behind_, next, level);
        if (ahead_.labels[next].level >= 0) {
          meetings_.push_back(next);
        } else if (is_drain_[next]) {
          label.way = Search::at_end;
        }
      }
      if (label.level == level && label.way != Search::at_end)
        behind_.add_way(next, half ^ 1, from);
    }
  }
}

bool MaxFlow::meet(std::span<const NodeId> sources, std::span<const NodeId> sinks) {
  start(ahead_, sources);
  start(behind_, sinks);
  meetings_.clear();
  std::size_t done = 0;
  while (meetings_.empty()) {
    if (ahead_.exhausted() || (behind_.exhausted() && !has_drains_)) return false;
    done = ahead_.arcs;
    if (behind_.exhausted() || ahead_.arcs <= behind_.arcs) {
      if (widen_ahead()) return true;
    } else {
      widen_behind();
      done = 0;
    }
  }
  // Keep expanding while that is cheap. If every node has a low-capacity path to an implicit sink,
  // one phase for each level would be too slow.
  while (!ahead_.exhausted() && ahead_.arcs <= 2 * done && !widen_ahead()) {
  }
  return true;
}

// Finds an unsaturated path from `from` back to the search's start. Uses an explicit stack, since
// the path may be long.
bool MaxFlow::trace(Search& search, int from) const {
  search.trail.clear();
  for (int node = from;
       search.labels[node].level > 0 && search.labels[node].way != Search::at_end;) {
    int& way = search.labels[node].way;
    if (way < 0) {
      if (search.trail.empty()) return false;
      search.trail.pop_back();
      node = search.trail.empty() ? from : search.ways[search.trail.back()].back_to;
      search.labels[node].way = search.ways[search.labels[node].way].next;
    } else if (halves_[search.ways[way].half].room == 0) {
      way = search.ways[way].next;
    } else {
      search.trail.push_back(way);
      node = search.ways[way].back_to;
    }
  }
  return true;
}

// Pushes up to `limit` along the two traced paths, and returns the amount pushed.
MaxFlow::Amount MaxFlow::augment(Amount limit) {
  for (const Search* search : {&ahead_, &behind_}) {
    for (const int way : search->trail)
      limit = std::min(limit, halves_[search->ways[way].half].room);
  }
  for (const Search* search : {&ahead_, &behind_}) {
    for (const int way : search->trail) {
      const int half = search->ways[way].half;
      halves_[half].room -= limit;
      halves_[half ^ 1].room += limit;
      if (!is_touched_[half / 2]) touched_.push_back(half / 2);
      is_touched_[half / 2] = true;
    }
  }
  return limit;
}

MaxFlow::Amount MaxFlow::solve(std::span<const NodeId> sources, std::span<const NodeId> sinks,
                               Amount limit) {
  for (const int arc : touched_) {
    halves_[2 * arc].room += std::exchange(halves_[(2 * arc) + 1].room, 0);
    is_touched_[arc] = false;
  }
  touched_.clear();
  Amount flow = 0;
  while (flow < limit && meet(sources, sinks)) {
    for (const int node : meetings_) {
      while (flow < limit && trace(ahead_, node) && trace(behind_, node))
        flow += augment(limit - flow);
    }
  }
  return flow;
}

std::vector<NodeId> MaxFlow::listed_side(std::span<const NodeId> terminals,
                                         Direction direction) const {
  std::vector<NodeId> nodes(terminals.begin(), terminals.end());
  for (const NodeId node : nodes) listed_[node.value] = true;
  for (std::size_t i = 0; i < nodes.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    for (const int half : leaving_[nodes[i].value]) {
      const int next = halves_[half].to;
      if (!listed_[next] && halves_[direction == Direction::forward ? half : half ^ 1].room > 0) {
        listed_[next] = true;
        nodes.emplace_back(next);
      }
    }
  }
  for (const NodeId node : nodes) listed_[node.value] = false;
  return nodes;
}

NodeSet MaxFlow::side(std::span<const NodeId> terminals, Direction direction) const {
  NodeSet set(leaving_.size(), false);
  for (const NodeId node : listed_side(terminals, direction)) set[node] = true;
  return set;
}

}  // namespace collsim
