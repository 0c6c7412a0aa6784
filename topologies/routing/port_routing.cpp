#include "topologies/routing/port_routing.hpp"

#include <algorithm>

namespace collsim {

PortRouter::PortRouter(const Fabric& fabric) : fabric_(&fabric), ports_(fabric.links().size(), -1) {
  const auto is_switch = [&](NodeId id) {
    return fabric.node(id).kind == NodeKind::network_switch;
  };
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    int port = 0;
    for (const NodeId node : fabric.nodes().ids()) {
      for (const LinkId link : fabric.links_at(node, direction)) {
        if (is_switch(node) && !is_switch(fabric.far_end(link, direction))) ports_[link] = port++;
      }
    }
  }
}

Path PortRouter::route(Path path, const PathChoices& choices, Direction direction) const {
  if (choices.links == nullptr) return path;
  const int step = direction == Direction::forward ? 1 : -1;
  int port = -1;
  for (int hop = step > 0 ? choices.last : choices.first - 1;
       port < 0 && hop >= 0 && hop < std::ssize(path); hop += step) {
    port = ports_[path[hop]];
  }
  if (port < 0) return path;
  // Each hop consumes one mixed-radix digit of the port number.
  NodeId at = fabric_->link(path[choices.first]).from;
  for (int hop = choices.first; hop < choices.last; ++hop) {
    std::vector<LinkId> next_hops;
    std::ranges::copy_if(*choices.links, std::back_inserter(next_hops),
                         [&](LinkId link) { return fabric_->link(link).from == at; });
    std::ranges::sort(next_hops, {},
                      [&](LinkId id) { return std::pair(fabric_->link(id).to, id); });
    const auto count = static_cast<int>(next_hops.size());
    path[hop] = next_hops[port % count];
    port /= count;
    at = fabric_->link(path[hop]).to;
  }
  return path;
}

}  // namespace collsim
