#include "algorithms/msccl/planes.hpp"

#include <algorithm>
#include <set>

namespace collsim::msccl {
namespace {

struct Part {
  std::vector<NodeId> nodes;
  std::set<std::string> hosts;  ///< of the GPUs that it touches
  bool networked = false;       ///< whether it has a NIC or a network link

  bool joins_hosts() const { return hosts.size() > 1 || (hosts.contains("") && networked); }
};

Part explore(const Fabric& fabric, NodeId start, NodeSet& seen) {
  Part part{{start}, {}};
  seen[start] = true;
  for (std::size_t i = 0; i < part.nodes.size(); ++i) {
    const NodeId node = part.nodes[i];
    if (fabric.node(node).kind == NodeKind::nic) part.networked = true;
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      for (const LinkId link : fabric.links_at(node, direction)) {
        if (fabric.link(link).link_class == "net") part.networked = true;
        const NodeId next = fabric.far_end(link, direction);
        if (fabric.node(next).kind == NodeKind::gpu) {
          part.hosts.insert(fabric.node(next).host);
        } else if (!seen[next]) {
          seen[next] = true;
          part.nodes.push_back(next);
        }
      }
    }
  }
  return part;
}

}  // namespace

Planes::Planes(const Fabric& fabric) : fabric_(&fabric), plane_(fabric.nodes().size(), none) {
  NodeSet seen(fabric.nodes().size(), false);
  for (const NodeId gpu : fabric.gpus()) {
    for (const LinkId link : fabric.links_at(gpu, Direction::forward)) {
      const NodeId start = fabric.link(link).to;
      if (seen[start] || fabric.node(start).kind == NodeKind::gpu) continue;
      const Part part = explore(fabric, start, seen);
      if (!part.joins_hosts()) continue;
      for (const NodeId node : part.nodes) plane_[node] = count_;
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
