#include "algorithms/forests/tree_rate.hpp"

#include <algorithm>

#include "algorithms/bounds/methods.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::forests {
namespace {

Int128 trees_on(Bandwidth bandwidth, const Rate& tree_rate) {
  return bandwidth.bits_per_second * tree_rate.denominator() / tree_rate.numerator();
}

/// Returns the highest rate at which `trees` trees fit across the links, each tree on one link.
/// Starts from an even split, and gives each tree that rounding left out to the link that loses
/// least by taking it.
Rate rate_across(const Fabric& fabric, const std::vector<LinkId>& links, Int128 trees) {
  Bandwidth total;
  for (const LinkId link : links) total += fabric.link(link).bandwidth;
  Rate rate(total.bits_per_second, trees);
  while (true) {
    Int128 fitting = 0;
    Rate next(0, 1);
    for (const LinkId link : links) {
      const Bandwidth bandwidth = fabric.link(link).bandwidth;
      fitting += trees_on(bandwidth, rate);
      next = std::max(next, Rate(bandwidth.bits_per_second, trees_on(bandwidth, rate) + 1));
    }
    if (fitting >= trees) return rate;
    rate = next;
  }
}

}  // namespace

Bound phase_bound(const Problem& problem, Direction direction) {
  return is_rooted(problem.collective()) ? bounds::broadcast(problem, direction)
                                         : bounds::allgather(problem, direction);
}

TreeCapacities capacities_at(const Fabric& fabric, const Rate& tree_rate, TreeCount most) {
  TreeCapacities capacity;
  for (const Link& link : fabric.links()) {
    capacity.add(
        static_cast<TreeCount>(std::min<Int128>(trees_on(link.bandwidth, tree_rate), most)));
  }
  return capacity;
}

TreeRate best_tree_rate(const Problem& problem, Direction direction, TreeCount trees_per_root,
                        const Bound& bound) {
  const Fabric& fabric = problem.fabric();
  const std::vector<PartialTree> partials = initial_trees(problem, trees_per_root);
  for (Cut cut = bound.cut;;) {
    const int roots = is_rooted(problem.collective()) ? 1 : bounds::ranks_inside(problem, cut);
    const Rate rate = rate_across(fabric, cut.links, Int128{trees_per_root} * roots);
    std::vector<NodeSet> violated = violated_cuts(
        problem, direction, capacities_at(fabric, rate, trees_per_root * std::ssize(partials)),
        partials, 1);
    if (violated.empty()) return {rate, cut};
    violated.front().flip();
    cut = cut_around(fabric, violated.front(), direction);
  }
}

Rate height_one_tree_rate(const Problem& problem, TreeCount trees_per_root,
                          const CutSlackTracker& tracker, Rate most) {
  const Fabric& fabric = problem.fabric();
  const auto lower_to_fit = [&](const std::vector<LinkId>& links, Int128 crossings) {
    Int128 capacity = 0;
    for (const LinkId link : links) capacity += trees_on(fabric.link(link).bandwidth, most);
    if (capacity < crossings) most = rate_across(fabric, links, crossings);
  };
  const bool rooted = is_rooted(problem.collective());
  for (const CutSlackTracker::TrackedCut& set : tracker.sets()) {
    const Int128 ranks = std::ssize(set.ranks);
    const Int128 roots = rooted ? std::ranges::count(set.ranks, problem.root()) : ranks;
    lower_to_fit(set.entering, trees_per_root * ((rooted ? 1 : problem.ranks()) - roots) * ranks);
    lower_to_fit(set.leaving, trees_per_root * roots * (problem.ranks() - ranks));
  }
  return most;
}

}  // namespace collsim::forests
