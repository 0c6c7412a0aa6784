#include "topologies/graph/two_way_search.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace collsim {
namespace {

constexpr double far = std::numeric_limits<double>::infinity();

}  // namespace

TwoWaySearch::TwoWaySearch(const Fabric& fabric)
    : fabric_(&fabric),
      halves_{Half{Direction::forward, IdVector<NodeId, double>(fabric.nodes().size(), far)},
              Half{Direction::backward, IdVector<NodeId, double>(fabric.nodes().size(), far)}},
      marks_(fabric.nodes().size()) {}

void TwoWaySearch::reach(Half& half, NodeId node, double cost) const {
  if (half.cost[node] == far) half.reached.push_back(node);
  half.cost[node] = cost;
  half.open.emplace_back(cost, fabric_->links_at(node, half.direction).size(), node);
  std::ranges::push_heap(half.open, std::greater<>());
}

template <class Extend, class Join>
double TwoWaySearch::search(NodeId from, NodeId to, const Extend& extend, const Join& join) {
  auto& [ahead, behind] = halves_;
  for (Half& half : halves_) {
    for (const NodeId node : half.reached) half.cost[node] = far;
    half.reached.clear();
    half.open.clear();
    half.tight.clear();
  }
  reach(ahead, from, 0);
  reach(behind, to, 0);
  double best = from == to ? 0 : far;
  while (!ahead.open.empty() && !behind.open.empty() &&
         join(std::get<0>(ahead.open.front()), std::get<0>(behind.open.front())) < best) {
    const bool forward = std::get<1>(ahead.open.front()) <= std::get<1>(behind.open.front());
    Half& half = forward ? ahead : behind;
    const Half& other = forward ? behind : ahead;
    std::ranges::pop_heap(half.open, std::greater<>());
    const auto [cost, links, node] = half.open.back();
    half.open.pop_back();
    if (cost > half.cost[node]) continue;
    work_ += links;
    for (const LinkId link : fabric_->links_at(node, half.direction)) {
      const NodeId next = fabric_->far_end(link, half.direction);
      const double through = extend(cost, link);
      if (through == far || through > half.cost[next]) continue;
      half.tight.push_back(link);
      if (through < half.cost[next]) reach(half, next, through);
      best = std::min(best, join(through, other.cost[next]));
    }
  }
  return best;
}

double TwoWaySearch::least_slowness(NodeId from, NodeId to, const LinkCosts& slowness) {
  return search(
      from, to, [&](double cost, LinkId link) { return std::max(cost, slowness[link]); },
      [](double a, double b) { return std::max(a, b); });
}

// Each shortest path has a node that both searches have reached. From those nodes, each search's
// tight links are followed back to its start.
std::vector<LinkId> TwoWaySearch::shortest_ways(NodeId from, NodeId to, const LinkCosts& slowness,
                                                double slowest, const LinkCosts& length) {
  const double best = search(
      from, to,
      [&](double cost, LinkId link) {
        return slowness[link] <= slowest ? cost + length[link] : far;
      },
      std::plus<>());
  std::vector<LinkId> ways;
  if (best == far) return ways;
  for (const Half& half : halves_) {
    ++last_mark_;
    for (const NodeId node : half.reached) {
      if (halves_[0].cost[node] + halves_[1].cost[node] == best) marks_[node] = last_mark_;
    }
    for (auto link = half.tight.rbegin(); link != half.tight.rend(); ++link) {
      const NodeId near = fabric_->far_end(*link, opposite(half.direction));
      const NodeId next = fabric_->far_end(*link, half.direction);
      if (marks_[next] != last_mark_ || half.cost[near] + length[*link] != half.cost[next])
        continue;
      marks_[near] = last_mark_;
      ways.push_back(*link);
    }
  }
  std::ranges::sort(ways, {},
                    [&](LinkId link) { return std::pair(fabric_->link(link).from, link); });
  ways.erase(std::ranges::unique(ways).begin(), ways.end());
  return ways;
}

}  // namespace collsim
