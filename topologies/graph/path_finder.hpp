// Shortest paths in a fabric, under costs that the caller supplies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Dijkstra's search under link costs that change from one search to the next. A search takes time
/// only for the nodes that it visits, and ties go to the lower node id.
class PathFinder {
 public:
  /// The cost of a forbidden link, and of a node that was not reached.
  static constexpr double barred = std::numeric_limits<double>::infinity();

  explicit PathFinder(const Fabric& fabric)
      : fabric_(&fabric), cost_(fabric.nodes().size(), barred), via_(fabric.nodes().size()) {}

  /// Returns the nearest node for which `wanted` holds, or an invalid id if there is none.
  /// `extend(cost, link)` returns the cost of a path after one more link, which must be at least
  /// `cost`.
  template <class Extend, class Wanted>
  NodeId search(std::span<const NodeId> starts, Direction direction, const Extend& extend,
                const Wanted& wanted) {
    return search(starts, direction, extend, wanted,
                  [&](NodeId node) { return std::span(fabric_->links_at(node, direction)); });
  }

  /// Searches as above, but follows only the links that `links_at(node)` returns.
  template <class Extend, class Wanted, class Links>
  NodeId search(std::span<const NodeId> starts, Direction direction, const Extend& extend,
                const Wanted& wanted, const Links& links_at) {
    direction_ = direction;
    for (const NodeId node : reached_) cost_[node] = barred;
    reached_.clear();
    open_.clear();
    for (const NodeId start : starts) reach(start, 0, LinkId());
    while (!open_.empty()) {
      std::ranges::pop_heap(open_, std::greater<>());
      const auto [cost, index] = open_.back();
      const NodeId node(index);
      open_.pop_back();
      if (cost > cost_[node]) continue;
      if (wanted(node)) return node;
      const std::span<const LinkId> links = links_at(node);
      work_ += links.size();
      for (const LinkId link : links) {
        const NodeId next = fabric_->far_end(link, direction);
        if (cost_[next] <= cost) continue;
        const double through = extend(cost, link);
        if (through < cost_[next]) reach(next, through, link);
      }
    }
    return {};
  }

  template <class Extend, class Wanted>
  NodeId search(NodeId start, Direction direction, const Extend& extend, const Wanted& wanted) {
    return search({&start, 1}, direction, extend, wanted);
  }

  /// Returns the cost of reaching each node. The next search overwrites the result.
  template <class Extend>
  const IdVector<NodeId, double>& costs_from(NodeId start, Direction direction,
                                             const Extend& extend) {
    search(start, direction, extend, [](NodeId) { return false; });
    return cost_;
  }

  /// Returns the cheapest path under the link costs `price`, or an empty path if there is none.
  template <class Price>
  Path cheapest(NodeId from, NodeId to, const Price& price) {
    const NodeId found = search(
        from, Direction::forward, [&](double cost, LinkId link) { return cost + price(link); },
        [&](NodeId node) { return node == to; });
    return found.valid() ? path_to(to) : Path();
  }

  bool reached(NodeId node) const { return cost_[node] != barred; }
  double cost_of(NodeId node) const { return cost_[node]; }

  /// Returns the links that the last search followed to `node`, in the order followed.
  Path path_to(NodeId node) const {
    Path path;
    for (; via_[node].valid(); node = fabric_->far_end(via_[node], opposite(direction_)))
      path.push_back(via_[node]);
    std::ranges::reverse(path);
    return path;
  }

  /// Returns the number of links scanned so far. Heuristics budget by this count, since a clock
  /// would make results vary.
  std::uint64_t work() const { return work_; }

 private:
  void reach(NodeId node, double cost, LinkId via) {
    if (cost_[node] == barred) reached_.push_back(node);
    cost_[node] = cost;
    via_[node] = via;
    open_.emplace_back(cost, node.value);
    std::ranges::push_heap(open_, std::greater<>());
  }

  const Fabric* fabric_;
  Direction direction_ = Direction::forward;
  IdVector<NodeId, double> cost_;
  IdVector<NodeId, LinkId> via_;
  std::vector<NodeId> reached_;
  std::vector<std::pair<double, int>> open_;
  std::uint64_t work_ = 0;
};

}  // namespace collsim
