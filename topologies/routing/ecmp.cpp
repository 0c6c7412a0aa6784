#include "topologies/routing/ecmp.hpp"

#include "base/hashing.hpp"

namespace collsim {
namespace {

bool joins_switches(const Fabric& fabric, LinkId link) {
  return fabric.node(fabric.link(link).from).kind == NodeKind::network_switch &&
         fabric.node(fabric.link(link).to).kind == NodeKind::network_switch;
}

}  // namespace

bool has_equal_cost_paths(const Fabric& fabric) {
  std::vector<NodeId> joined;
  for (const LinkId link : fabric.links().ids()) {
    if (joins_switches(fabric, link))
      joined.insert(joined.end(), {fabric.link(link).from, fabric.link(link).to});
  }
  std::ranges::sort(joined);
  joined.erase(std::ranges::unique(joined).begin(), joined.end());
  return std::ranges::any_of(joined, [&](NodeId to) {
    EcmpRouter router(fabric, 0);
    return std::ranges::any_of(joined,
                               [&](NodeId at) { return router.next_hops(at, to).size() > 1; });
  });
}

std::vector<LinkId> EcmpRouter::next_hops(NodeId at, NodeId to) {
  IdVector<NodeId, double>& hops = hops_to_[to];
  if (hops.empty()) {
    hops = finder_.costs_from(to, Direction::backward, [&](double cost, LinkId link) {
      return joins_switches(*fabric_, link) ? cost + 1 : PathFinder::barred;
    });
  }
  std::vector<LinkId> links;
  if (hops[at] == PathFinder::barred) return links;
  for (const LinkId link : fabric_->links_at(at, Direction::forward)) {
    if (hops[fabric_->link(link).to] < hops[at]) links.push_back(link);
  }
  return links;
}

Path EcmpRouter::route(const Path& path, int flow) {
  Path result;
  const auto between_switches = [&](LinkId link) { return joins_switches(*fabric_, link); };
  const auto name = [&](NodeId node) -> const std::string& { return fabric_->node(node).id; };
  for (auto next = path.begin(); next != path.end();) {
    if (!between_switches(*next)) {
      result.push_back(*next++);
      continue;
    }
    // Hash names and not ids, so that a flow keeps its path when something elsewhere fails.
    const std::uint64_t header = mix(mix(mix(seed_, flow), name(fabric_->link(path.front()).from)),
                                     name(fabric_->link(path.back()).to));
    NodeId at = fabric_->link(*next).from;
    next = std::find_if_not(next, path.end(), between_switches);
    for (const NodeId exit = fabric_->link(*(next - 1)).to; at != exit;) {
      const std::vector<LinkId> choices = next_hops(at, exit);
      result.push_back(choices[mix(header, name(at)) % choices.size()]);
      at = fabric_->link(result.back()).to;
    }
  }
  return result;
}

}  // namespace collsim
