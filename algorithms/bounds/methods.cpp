#include "algorithms/bounds/methods.hpp"

#include <algorithm>

namespace collsim::bounds {

Bound single_rank() {
  return {.algbw = std::nullopt, .description = "no link", .reason = "a single rank sends nothing"};
}

void state_assumptions(const Problem& problem, Bound& bound) {
  bound.assumptions.emplace_back(problem.switches_reduce()
                                     ? "the switches that can reduce and multicast do so"
                                     : "switches neither reduce nor multicast");
  bound.attainable = bound.exact;
  if (problem.collective() == Collective::alltoall || forwarders_balanced(problem)) return;
  bound.attainable = false;
  bound.assumptions.emplace_back(
      "a node that only forwards has unequal bandwidth in and out, so the tightest cut may be "
      "out of any schedule's reach");
}

bool forwarders_balanced(const Problem& problem) {
  const Fabric& fabric = problem.fabric();
  NodeSet is_rank(fabric.nodes().size(), false);
  for (const NodeId node : problem.nodes()) is_rank[node] = true;
  for (const NodeId node : fabric.nodes().ids()) {
    if (!is_rank[node] && fabric.bandwidth_at(node, Direction::forward) !=
                              fabric.bandwidth_at(node, Direction::backward)) {
      return false;
    }
  }
  return true;
}

int ranks_inside(const Problem& problem, const Cut& cut) {
  return static_cast<int>(std::ranges::count_if(
      problem.nodes(), [&](NodeId node) { return std::ranges::binary_search(cut.nodes, node); }));
}

Sides sides_of(const Problem& problem, const std::vector<int>& part) {
  Sides sides;
  for (const Rank rank : problem.nodes().ids()) {
    (std::ranges::binary_search(part, rank.value) ? sides.inside : sides.outside)
        .push_back(problem.node(rank));
  }
  return sides;
}

std::vector<Parts> natural_partitions(const Problem& problem) {
  std::vector<Parts> candidates = parts_by_width(problem.fabric(), problem.nodes());
  candidates.push_back(parts_by_host(problem.fabric(), problem.nodes()));
  candidates.push_back(parts_by_neighbours(problem.fabric(), problem.nodes()));
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    candidates.push_back(allgather_pattern(problem, direction));
  }
  std::vector<Parts> result;
  for (Parts& parts : candidates) {
    if (parts.size() > 1 && std::ranges::find(result, parts) == result.end())
      result.push_back(std::move(parts));
  }
  return result;
}

}  // namespace collsim::bounds
