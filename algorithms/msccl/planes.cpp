#include "algorithms/msccl/planes.hpp"

#include <algorithm>
#include <set>

namespace collsim::msccl {
namespace {

/// A connected component of the fabric without its GPUs.
struct Component {
  std::vector<NodeId> nodes;
  std::set<std::string> hosts;  ///< the hosts of the adjacent GPUs
  bool networked = false;       ///< true if the component has a NIC or a network link

  bool joins_hosts() const { return hosts.size() > 1 || (hosts.contains("") && networked); }
};

Component component_of(const Fabric& fabric, NodeId start, NodeSet& seen) {
  Component component{{start}, {}};
  seen[start] = true;
  for (std::size_t i = 0; i < component.nodes.size(); ++i) {
    const NodeId node = component.nodes[i];
    if (fabric.node(node).kind == NodeKind::nic) component.networked = true;
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      for (const LinkId link : fabric.links_at(node, direction)) {
        if (fabric.link(link).link_class == "net") component.networked = true;
        const NodeId next = fabric.far_end(link, direction);
        if (fabric.node(next).kind == NodeKind::gpu) {
          component.hosts.insert(fabric.node(next).host);
        } else if (!seen[next]) {
          seen[next] = true;
          component.nodes.push_back(next);
        }
      }
    }
  }
  return component;
}

}  // namespace

Planes::Planes(const Fabric& fabric) : fabric_(&fabric), plane_(fabric.nodes().size(), none) {
  NodeSet seen(fabric.nodes().size(), false);
  for (const NodeId gpu : fabric.gpus()) {
    for (const LinkId link : fabric.links_at(gpu, Direction::forward)) {
      const NodeId start = fabric.link(link).to;
      if (seen[start] || fabric.node(start).kind == NodeKind::gpu) continue;
      const Component component = component_of(fabric, start, seen);
      if (!component.joins_hosts()) continue;
      for (const NodeId node : component.nodes) plane_[node] = count_;
      ++count_;
    }
  }
  count_ = std::max(count_, 1);
}

int Planes::of(LinkId link) const {
  return std::max(plane_[fabric_->link(link).from], plane_[fabric_->link(link).to]);
}

int Planes::of(const Path& path) const {
  for (const LinkId link : path) {
    if (of(link) != none) return of(link);
  }
  return none;
}

}  // namespace collsim::msccl
