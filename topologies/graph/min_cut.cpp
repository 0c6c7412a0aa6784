#include "topologies/graph/min_cut.hpp"

#include <algorithm>

#include "topologies/graph/flow_sweep.hpp"

namespace collsim {
namespace {

template <class IsInside>
Cut cut_of(const Fabric& fabric, std::vector<NodeId> nodes, Direction direction,
           const IsInside& is_inside) {
  Cut cut{std::move(nodes), direction, {}, {}};
  for (const NodeId node : cut.nodes) {
    for (const LinkId link : fabric.links_at(node, direction)) {
      if (is_inside(fabric.far_end(link, direction))) continue;
      cut.links.push_back(link);
      cut.bandwidth += fabric.link(link).bandwidth;
    }
  }
  return cut;
}

/// The least maximum flow from a root to any other GPU, and the nodes behind a cut of that
/// bandwidth.
struct Bottleneck {
  Bandwidth width;
  NodeSet behind;
};

Bottleneck bottleneck_from(const Fabric& fabric, Direction direction, NodeId root,
                           std::span<const NodeId> gpus) {
  std::vector<NodeId> sinks(gpus.begin(), gpus.end());
  std::erase(sinks, root);
  Bandwidth width = fabric.bandwidth_at(root, direction);
  for (const NodeId sink : sinks)
    width = std::min(width, fabric.bandwidth_at(sink, opposite(direction)));
  MaxFlow flow(fabric, opposite(direction));
  FlowSweep sweep(flow, root, sinks);
  width = {sweep.lower_until_feasible(width.bits_per_second,
                                      [](NodeId, MaxFlow::Amount sent) { return sent; })};
  Bottleneck bottleneck{width, NodeSet(fabric.nodes().size(), false)};
  for (const std::vector<NodeId>& set : sweep.tight_sets(width.bits_per_second)) {
    for (const NodeId node : set) bottleneck.behind[node] = true;
  }
  return bottleneck;
}

}  // namespace

Cut cut_around(const Fabric& fabric, const NodeSet& inside, Direction direction) {
  std::vector<NodeId> nodes;
  for (const NodeId node : fabric.nodes().ids()) {
    if (inside[node]) nodes.push_back(node);
  }
  return cut_of(fabric, std::move(nodes), direction, [&](NodeId node) { return inside[node]; });
}

Cut cut_around(const Fabric& fabric, std::vector<NodeId> inside, Direction direction) {
  std::ranges::sort(inside);
  return cut_of(fabric, inside, direction,
                [&](NodeId node) { return std::ranges::binary_search(inside, node); });
}

bool is_balanced(const Fabric& fabric) {
  IdVector<NodeId, std::int64_t> surplus(fabric.nodes().size(), 0);
  for (const Link& link : fabric.links()) {
    surplus[link.from] -= link.bandwidth.bits_per_second;
    surplus[link.to] += link.bandwidth.bits_per_second;
  }
  return std::ranges::count(surplus, 0) == surplus.count();
}

Cut CutFinder::cut(std::span<const NodeId> inside, std::span<const NodeId> outside) {
  flow_.solve(inside, outside);
  return cut_around(*fabric_, flow_.side(inside, Direction::forward), direction_);
}

Cut CutFinder::narrowest(std::span<const std::pair<NodeId, NodeId>> pairs, Bandwidth floor) {
  MaxFlow::Amount least = MaxFlow::unlimited;
  auto ends = pairs.front();
  for (const auto& pair : pairs) {
    if (const auto flow = flow_.solve(pair.first, pair.second, least); flow < least) {
      least = flow;
      ends = pair;
    }
    if (least <= floor.bits_per_second) break;
  }
  return cut({&ends.first, 1}, {&ends.second, 1});
}

IsolatingCutFinder::IsolatingCutFinder(const Fabric& fabric, Direction direction,
                                       std::vector<NodeId> terminals)
    : fabric_(&fabric),
      direction_(direction),
      terminals_(std::move(terminals)),
      flow_(fabric, direction),
      is_inside_(terminals_.size(), false) {
  for (const NodeId node : terminals_) flow_.add_implicit_sink(node);
}

// The backward search may start from any of the other terminals. Twice as many as `part` has are
// likely to absorb the whole flow.
Bandwidth IsolatingCutFinder::width(std::span<const int> part, MaxFlow::Amount limit) {
  inside_.clear();
  for (const int position : part) {
    inside_.push_back(terminals_[position]);
    is_inside_[position] = true;
  }
  const std::size_t wanted = std::min((2 * part.size()) + 2, terminals_.size() - part.size());
  std::vector<NodeId> outside;
  for (std::size_t at = part.front(); outside.size() < wanted; at = (at + 1) % terminals_.size()) {
    if (!is_inside_[at]) outside.push_back(terminals_[at]);
  }
  for (const int position : part) is_inside_[position] = false;
  return {flow_.solve(inside_, outside, limit)};
}

Cut IsolatingCutFinder::cut(std::span<const int> part) {
  width(part);
  return cut_around(*fabric_, flow_.side_as_list(inside_, Direction::forward), direction_);
}

Cut narrowest_from(const Fabric& fabric, Direction direction, NodeId root,
                   std::span<const NodeId> gpus) {
  const NodeSet behind = bottleneck_from(fabric, direction, root, gpus).behind;
  const NodeId first = *std::ranges::find_if(gpus, [&](NodeId gpu) { return behind[gpu]; });
  return CutFinder(fabric, direction).cut({&root, 1}, {&first, 1});
}

// A cycle through all the GPUs crosses every such cut at some step. Only steps with an end behind a
// bottleneck to or from the first GPU can cross the narrowest cut.
Cut narrowest_split(const Fabric& fabric, std::span<const NodeId> gpus) {
  const Bottleneck out = bottleneck_from(fabric, Direction::forward, gpus.front(), gpus);
  const Bottleneck in =
      is_balanced(fabric) ? out : bottleneck_from(fabric, Direction::backward, gpus.front(), gpus);
  const Bandwidth least = std::min(out.width, in.width);
  std::vector<std::pair<NodeId, NodeId>> steps;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const NodeId next = gpus[(i + 1) % gpus.size()];
    if ((in.width == least && in.behind[gpus[i]]) || (out.width == least && out.behind[next]))
      steps.emplace_back(gpus[i], next);
  }
  return CutFinder(fabric, Direction::forward).narrowest(steps, least);
}

}  // namespace collsim
