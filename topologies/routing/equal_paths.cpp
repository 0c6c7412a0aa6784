#include "topologies/routing/equal_paths.hpp"

#include <algorithm>
#include <array>

#include "topologies/routing/outsiders.hpp"

namespace collsim {
namespace {

constexpr int no_position = -1;

/// True if link `a` can replace link `b`. Between switches the class is ignored, as ECMP ignores
/// it.
bool is_equivalent_link(const Fabric& fabric, const Link& a, const Link& b) {
  const auto is_switch = [&](NodeId id) {
    return fabric.node(id).kind == NodeKind::network_switch;
  };
  return a.latency == b.latency &&
         (a.link_class == b.link_class ||
          std::ranges::all_of(std::array{a.from, a.to, b.from, b.to}, is_switch));
}

std::vector<NodeId> far_ends(const Fabric& fabric, const std::vector<LinkId>& links,
                             Direction direction) {
  std::vector<NodeId> nodes;
  nodes.reserve(links.size());
  for (const LinkId link : links) nodes.push_back(fabric.far_end(link, direction));
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

}  // namespace

EqualPaths::EqualPaths(const Fabric& fabric)
    : fabric_(&fabric), position_(fabric.nodes().size(), no_position) {}

// Collects the candidate links for half of the hops, starting from one end of the path. A search
// over all hops from one end would fan out over the whole fabric.
void EqualPaths::collect_links(const Path& path, const NodeSet& barred, Direction direction,
                               Hops& hops) {
  const bool forward = direction == Direction::forward;
  const auto length = static_cast<int>(path.size());
  std::vector<NodeId> nodes{forward ? fabric_->link(path.front()).from
                                    : fabric_->link(path.back()).to};
  for (int i = 0; i < (forward ? length : length + 1) / 2; ++i) {
    const int hop = forward ? i : length - 1 - i;
    const int position = forward ? hop + 1 : hop;
    const Link& own = fabric_->link(path[hop]);
    for (const NodeId node : nodes) {
      for (const LinkId id : fabric_->links_at(node, direction)) {
        const Link& link = fabric_->link(id);
        if (!is_equivalent_link(*fabric_, link, own) || !is_open(link, barred)) continue;
        const NodeId next = fabric_->far_end(id, direction);
        if (position_[next] == no_position) {
          position_[next] = position;
          placed_.push_back(next);
        }
        if (position_[next] == position) hops[hop].push_back(id);
      }
    }
    nodes = far_ends(*fabric_, hops[hop], direction);
  }
}

void EqualPaths::drop_dead_ends(NodeId start, Direction direction, Hops& hops) {
  std::vector<NodeId> nodes{start};
  for (std::size_t i = 0; i < hops.size(); ++i) {
    std::vector<LinkId>& links = hops[direction == Direction::forward ? i : hops.size() - 1 - i];
    std::erase_if(links, [&](LinkId link) {
      return !std::ranges::binary_search(nodes, fabric_->far_end(link, opposite(direction)));
    });
    nodes = far_ends(*fabric_, links, direction);
  }
}

PathChoices EqualPaths::of(const Path& path, const NodeSet& barred) {
  if (path.empty()) return {};
  for (const NodeId node : placed_) position_[node] = no_position;
  placed_ = {fabric_->link(path.front()).from};
  for (const LinkId link : path) placed_.push_back(fabric_->link(link).to);
  for (int position = 0; const NodeId node : placed_) {
    if (position_[node] != no_position) return {};  // the path loops, as a forest's may
    position_[node] = position++;
  }
  Hops hops(path.size());
  collect_links(path, barred, Direction::forward, hops);
  collect_links(path, barred, Direction::backward, hops);
  drop_dead_ends(fabric_->link(path.front()).from, Direction::forward, hops);
  drop_dead_ends(fabric_->link(path.back()).to, Direction::backward, hops);

  PathChoices choices{0, static_cast<int>(hops.size())};
  while (choices.first < choices.last && hops[choices.first].size() <= 1) ++choices.first;
  if (choices.first == choices.last) return {};
  while (hops[choices.last - 1].size() == 1) --choices.last;
  std::vector<LinkId> links;
  for (int hop = choices.first; hop < choices.last; ++hop)
    links.insert(links.end(), hops[hop].begin(), hops[hop].end());
  choices.links = &*known_.insert(std::move(links)).first;
  return choices;
}

}  // namespace collsim
