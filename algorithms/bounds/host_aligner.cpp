#include "algorithms/bounds/host_aligner.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace collsim::bounds {

HostAligner::HostAligner(const Problem& problem)
    : problem_(problem), fabric_(problem.fabric()), rank_at_(problem.ranks_by_node()) {
  for (const NodeId node : fabric_.nodes().ids())
    nodes_of_host_[fabric_.node(node).host].push_back(node);
}

Cut HostAligner::aligned(Cut cut) const {
  const std::ptrdiff_t ranks = ranks_among(cut.nodes);
  const bool is_inside = 2 * ranks <= problem_.ranks();
  std::set<std::string_view> hosts;
  for (const NodeId node : is_inside ? cut.nodes : all_but(cut.nodes)) {
    if (rank_at_[node].valid()) hosts.insert(fabric_.node(node).host);
  }
  if (hosts.contains("")) return cut;
  std::vector<NodeId> nodes;
  for (const std::string_view host : hosts)
    std::ranges::copy(nodes_of_host_.at(host), std::back_inserter(nodes));
  Cut moved = cut_around(fabric_, is_inside ? nodes : all_but(nodes), cut.direction);
  if (moved.bandwidth == cut.bandwidth && ranks_among(moved.nodes) == ranks) return moved;
  return cut;
}

std::ptrdiff_t HostAligner::ranks_among(const std::vector<NodeId>& nodes) const {
  return std::ranges::count_if(nodes, [&](NodeId node) { return rank_at_[node].valid(); });
}

std::vector<NodeId> HostAligner::all_but(const std::vector<NodeId>& nodes) const {
  NodeSet left_out(fabric_.nodes().size(), false);
  for (const NodeId node : nodes) left_out[node] = true;
  std::vector<NodeId> rest;
  for (const NodeId node : left_out.ids()) {
    if (!left_out[node]) rest.push_back(node);
  }
  return rest;
}

}  // namespace collsim::bounds
