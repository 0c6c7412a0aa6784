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
  is_implicit_sink_.push_back(false);
  visited_.push_back(false);
  forward_.labels.emplace_back();
  backward_.labels.emplace_back();
  return NodeId(leaving_.size() - 1);
}

int MaxFlow::add_arc(NodeId from, NodeId to, Amount capacity) {
  const auto arc = static_cast<int>(is_touched_.size());
  leaving_[from.value].push_back(2 * arc);
  leaving_[to.value].push_back((2 * arc) + 1);
  half_arcs_.push_back({to.value, capacity});
  half_arcs_.push_back({from.value, 0});
  is_touched_.push_back(false);
  return arc;
}

void MaxFlow::set_capacity(int arc, Amount capacity) {
  half_arcs_[2 * arc].residual = capacity;
  half_arcs_[(2 * arc) + 1].residual = 0;
}

void MaxFlow::add_implicit_sink(NodeId node) {
  is_implicit_sink_[node.value] = true;
  has_implicit_sinks_ = true;
}

void MaxFlow::clear_implicit_sinks() {
  is_implicit_sink_.assign(is_implicit_sink_.size(), false);
  has_implicit_sinks_ = false;
}

void MaxFlow::visit(Search& search, int node, int level) const {
  search.labels[node].level = level;
  search.seen.push_back(node);
  search.arcs += leaving_[node].size();
}

void MaxFlow::start_search(Search& search, std::span<const NodeId> ends) const {
  for (const int node : search.seen) search.labels[node] = {};
  search.seen.clear();
  search.parent_arcs.clear();
  search.expanded = search.arcs = 0;
  for (const NodeId end : ends) visit(search, end.value, 0);
}

// Expands one more level. Returns true if it met the backward search at a node that is no implicit
// sink.
bool MaxFlow::expand_forward() {
  bool touched = false;
  const int level = forward_.labels[forward_.seen.back()].level + 1;
  for (const std::size_t end = forward_.seen.size(); forward_.expanded < end;) {
    const int from = forward_.seen[forward_.expanded++];
    if (level > 1 && is_implicit_sink_[from]) continue;
    for (const int half : leaving_[from]) {
      const auto [next, residual] = half_arcs_[half];
      const int known = forward_.labels[next].level;
      if (residual == 0 || known == 0) continue;
      const bool is_sink = is_implicit_sink_[next];
      if (known < 0) {
        visit(forward_, next, level);
        if (is_sink) forward_.arcs -= leaving_[next].size();
        const bool met = !is_sink && backward_.labels[next].level >= 0;
        if (is_sink || met) meeting_nodes_.push_back(next);
        touched = touched || met;
      }
      if (known < 0 || known == level || is_sink) forward_.add_parent_arc(next, half, from);
    }
  }
  return touched;
}

void MaxFlow::expand_backward() {
  const int level = backward_.labels[backward_.seen.back()].level + 1;
  for (const std::size_t end = backward_.seen.size(); backward_.expanded < end;) {
    const int from = backward_.seen[backward_.expanded++];
    for (const int half : leaving_[from]) {
      if (half_arcs_[half ^ 1].residual == 0) continue;
      const int next = half_arcs_[half].to;
      Search::Label& label = backward_.labels[next];
      if (label.level < 0) {
        visit(backward_, next, level);
        if (forward_.labels[next].level >= 0) {
          meeting_nodes_.push_back(next);
        } else if (is_implicit_sink_[next]) {
          label.parent_arc = Search::at_sink;
        }
      }
      if (label.level == level && label.parent_arc != Search::at_sink)
        backward_.add_parent_arc(next, half ^ 1, from);
    }
  }
}

bool MaxFlow::build_level_graph(std::span<const NodeId> sources, std::span<const NodeId> sinks) {
  start_search(forward_, sources);
  start_search(backward_, sinks);
  meeting_nodes_.clear();
  std::size_t done = 0;
  while (meeting_nodes_.empty()) {
    if (forward_.exhausted() || (backward_.exhausted() && !has_implicit_sinks_)) return false;
    done = forward_.arcs;
    if (backward_.exhausted() || forward_.arcs <= backward_.arcs) {
      if (expand_forward()) return true;
    } else {
      expand_backward();
      done = 0;
    }
  }
  // Keep expanding while that is cheap. If every node has a low-capacity path to an implicit sink,
  // one phase for each level would be too slow.
  while (!forward_.exhausted() && forward_.arcs <= 2 * done && !expand_forward()) {
  }
  return true;
}

// Finds an unsaturated path from `from` back to the search's start. Uses an explicit stack, since
// the path may be long.
bool MaxFlow::trace_path(Search& search, int from) const {
  search.path.clear();
  for (int node = from;
       search.labels[node].level > 0 && search.labels[node].parent_arc != Search::at_sink;) {
    int& parent_arc = search.labels[node].parent_arc;
    if (parent_arc < 0) {
      if (search.path.empty()) return false;
      search.path.pop_back();
      node = search.path.empty() ? from : search.parent_arcs[search.path.back()].parent;
      search.labels[node].parent_arc = search.parent_arcs[search.labels[node].parent_arc].next;
    } else if (half_arcs_[search.parent_arcs[parent_arc].half].residual == 0) {
      parent_arc = search.parent_arcs[parent_arc].next;
    } else {
      search.path.push_back(parent_arc);
      node = search.parent_arcs[parent_arc].parent;
    }
  }
  return true;
}

// Pushes up to `limit` along the two traced paths, and returns the amount pushed.
MaxFlow::Amount MaxFlow::augment(Amount limit) {
  for (const Search* search : {&forward_, &backward_}) {
    for (const int parent_arc : search->path)
      limit = std::min(limit, half_arcs_[search->parent_arcs[parent_arc].half].residual);
  }
  for (const Search* search : {&forward_, &backward_}) {
    for (const int parent_arc : search->path) {
      const int half = search->parent_arcs[parent_arc].half;
      half_arcs_[half].residual -= limit;
      half_arcs_[half ^ 1].residual += limit;
      if (!is_touched_[half / 2]) touched_.push_back(half / 2);
      is_touched_[half / 2] = true;
    }
  }
  return limit;
}

MaxFlow::Amount MaxFlow::solve(std::span<const NodeId> sources, std::span<const NodeId> sinks,
                               Amount limit) {
  for (const int arc : touched_) {
    half_arcs_[2 * arc].residual += std::exchange(half_arcs_[(2 * arc) + 1].residual, 0);
    is_touched_[arc] = false;
  }
  touched_.clear();
  Amount flow = 0;
  while (flow < limit && build_level_graph(sources, sinks)) {
    for (const int node : meeting_nodes_) {
      while (flow < limit && trace_path(forward_, node) && trace_path(backward_, node))
        flow += augment(limit - flow);
    }
  }
  return flow;
}

std::vector<NodeId> MaxFlow::side_as_list(std::span<const NodeId> terminals,
                                          Direction direction) const {
  std::vector<NodeId> nodes(terminals.begin(), terminals.end());
  for (const NodeId node : nodes) visited_[node.value] = true;
  for (std::size_t i = 0; i < nodes.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    for (const int half : leaving_[nodes[i].value]) {
      const int next = half_arcs_[half].to;
      if (!visited_[next] &&
          half_arcs_[direction == Direction::forward ? half : half ^ 1].residual > 0) {
        visited_[next] = true;
        nodes.emplace_back(next);
      }
    }
  }
  for (const NodeId node : nodes) visited_[node.value] = false;
  return nodes;
}

NodeSet MaxFlow::side(std::span<const NodeId> terminals, Direction direction) const {
  NodeSet set(leaving_.size(), false);
  for (const NodeId node : side_as_list(terminals, direction)) set[node] = true;
  return set;
}

}  // namespace collsim
