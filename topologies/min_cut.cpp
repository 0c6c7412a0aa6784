#include "topologies/min_cut.hpp"

namespace collsim {

Cut cut_around(const Fabric& fabric, const NodeSet& inside, Direction direction) {
  Cut cut;
  cut.direction = direction;
  for (const NodeId node : fabric.nodes().ids()) {
    if (!inside[node]) continue;
    cut.nodes.push_back(node);
    for (const LinkId link : fabric.links_at(node, direction)) {
      if (inside[fabric.far_end(link, direction)]) continue;
      cut.links.push_back(link);
      cut.bandwidth += fabric.link(link).bandwidth;
    }
  }
  return cut;
}

Bandwidth CutFinder::width(std::span<const NodeId> inside, std::span<const NodeId> outside) {
  return {flow_.solve(inside, outside)};
}

Cut CutFinder::cut(std::span<const NodeId> inside, std::span<const NodeId> outside) {
  flow_.solve(inside, outside);
  return cut_around(*fabric_, flow_.side(inside, Direction::forward), direction_);
}

Cut CutFinder::narrowest(std::span<const std::pair<NodeId, NodeId>> pairs) {
  MaxFlow::Amount least = MaxFlow::unlimited;
  auto ends = pairs.front();
  for (const auto& pair : pairs) {
    if (const auto flow = flow_.solve(pair.first, pair.second, least); flow < least) {
      least = flow;
      ends = pair;
    }
  }
  return cut({&ends.first, 1}, {&ends.second, 1});
}

// A walk round all the GPUs must leave every such cut at some step.
Cut narrowest_split(const Fabric& fabric, std::span<const NodeId> gpus) {
  std::vector<std::pair<NodeId, NodeId>> steps;
  steps.reserve(gpus.size());
  for (std::size_t i = 0; i < gpus.size(); ++i)
    steps.emplace_back(gpus[i], gpus[(i + 1) % gpus.size()]);
  return CutFinder(fabric, Direction::forward).narrowest(steps);
}

}  // namespace collsim
