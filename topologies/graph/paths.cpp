#include "topologies/graph/paths.hpp"

#include <vector>

namespace collsim {

NodeId end_of_path(const Fabric& fabric, NodeId start, const Path& path) {
  for (const LinkId link : path) {
    if (!link.valid() || link.value >= fabric.links().count() || fabric.link(link).from != start)
      return {};
    start = fabric.link(link).to;
  }
  return start;
}

NodeSet reachable_avoiding(const Fabric& fabric, NodeId start,
                           std::span<const Direction> directions, const NodeSet& barred) {
  NodeSet seen(barred.size(), false);
  seen[start] = true;
  for (std::vector<NodeId> open{start}; !open.empty();) {
    const NodeId node = open.back();
    open.pop_back();
    for (const Direction direction : directions) {
      for (const LinkId link : fabric.links_at(node, direction)) {
        const NodeId next = fabric.far_end(link, direction);
        if (barred[next] || seen[next]) continue;
        seen[next] = true;
        open.push_back(next);
      }
    }
  }
  return seen;
}

}  // namespace collsim
