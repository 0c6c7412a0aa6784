// ForestColl splits off the switches first, and runs a max-flow for each edge to be sure that the
// trees can still be completed. Here the slack of a few tracked cuts replaces that test, and
// max-flows only check the state now and then. If a check finds a violated cut, that cut is tracked
// too, and growth resumes from the last state that passed. From such a state some branch always
// fits, by the splitting-off theorem of Bang-Jensen, Frank and Jackson, so the method is exact.
#include "algorithms/forests/packing.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "algorithms/forests/work_limits.hpp"
#include "topologies/graph/min_cut.hpp"
#include "topologies/graph/partition_hierarchy.hpp"

namespace collsim::forests {
namespace {

std::vector<NodeId> nodes_in(const NodeSet& set) {
  std::vector<NodeId> nodes;
  for (const NodeId node : set.ids()) {
    if (set[node]) nodes.push_back(node);
  }
  return nodes;
}

/// Returns the largest node set that contains just the ranks of `part` and whose incoming links are
/// a minimum cut.
NodeSet largest_min_cut_side(const Problem& problem, std::span<const int> part, MaxFlow& flow) {
  IdVector<Rank, bool> is_inside(problem.ranks(), false);
  for (const int rank : part) is_inside[Rank(rank)] = true;
  std::vector<NodeId> inside;
  std::vector<NodeId> outside;
  for (const Rank rank : is_inside.ids())
    (is_inside[rank] ? inside : outside).push_back(problem.node(rank));
  flow.solve(outside, inside);
  NodeSet largest = flow.side(outside, Direction::forward);
  largest.flip();
  return largest;
}

}  // namespace

// The cuts around clusters joined by wide links are tight most often, so track them from the start.
TreePacker::TreePacker(const Problem& problem, Direction direction)
    : problem_(&problem), direction_(direction), tracker_(problem, direction) {
  constexpr int max_ranks_to_track_all = 600;
  constexpr int max_ranks_to_track_largest = 4096;  // each costs a search of the whole fabric
  const Fabric& fabric = problem.fabric();
  PartitionHierarchy partitions(fabric, problem.nodes());
  partitions.add(parts_by_neighbours(fabric, problem.nodes()));
  const std::vector<bool> grows_slightly = partitions.parts_with_similar_parent();
  IsolatingCutFinder cut_finder(fabric, opposite(direction), problem.nodes());
  MaxFlow flow(fabric, direction);
  for (int part = 0; part < partitions.part_count(); ++part) {
    const std::span<const int> ranks = partitions.members(part);
    if (std::ssize(ranks) == problem.ranks() ||
        (grows_slightly[part] && problem.ranks() > max_ranks_to_track_all))
      continue;
    tracker_.track(cut_finder.cut(ranks).nodes);
    if (problem.ranks() <= max_ranks_to_track_largest)
      tracker_.track(nodes_in(largest_min_cut_side(problem, ranks, flow)));
  }
  tracker_.mark_structural();
}

std::optional<std::vector<PartialTree>> TreePacker::pack(TreeCount trees_per_root,
                                                         const TreeCapacities& capacity,
                                                         const Attempt& attempt) {
  GrowthState checkpoint{capacity, initial_trees(*problem_, trees_per_root)};
  if (!violated_cuts(*problem_, direction_, capacity, checkpoint.partials, 1).empty())
    return std::nullopt;
  for (PartialTree& partial : checkpoint.partials)
    partial.avoids_reentry = attempt.mode == GrowthMode::batch_without_reentry;
  if (checkpoint.partials.size() == 1) {
    const PartialTree whole = checkpoint.partials.front();
    const TreeCount shapes = initial_shapes(*problem_, trees_per_root);
    checkpoint.partials.assign(shapes, whole);
    for (TreeCount i = 0; i < shapes; ++i)
      checkpoint.partials[i].tree.weight = (trees_per_root + i) / shapes;
  }
  std::mt19937 random(attempt.order);
  for (std::size_t i = 1; attempt.order > 0 && i < checkpoint.partials.size(); ++i) {
    std::swap(checkpoint.partials[i], checkpoint.partials[random() % (i + 1)]);
  }
  return grow(std::move(checkpoint), attempt);
}

std::optional<std::vector<PartialTree>> TreePacker::grow(GrowthState checkpoint,
                                                         const Attempt& attempt) {
  constexpr TreeCount max_edges_to_check = 1 << 18;  // in an optional attempt
  const TreeCount first_shapes = std::ssize(checkpoint.partials);
  const bool may_check =
      !attempt.optional || first_shapes * problem_->ranks() <= max_edges_to_check;
  const TreeCount shapes =
      std::min(max_shapes(*problem_), attempt.optional ? (2 * first_shapes) + 256 : any_height);
  // With few trees on many ranks, tracking a cut for every rank would cost more than it saves.
  const int max_violated_ranks = attempt.mode == GrowthMode::single_branch
                                     ? problem_->ranks()
                                     : static_cast<int>(first_shapes);
  for (std::int64_t rounds_per_check = any_height;;) {
    TreeGrower grower(*problem_, direction_, tracker_, attempt.mode, checkpoint);
    GrowthState& state = grower.state;
    std::int64_t rounds = 0;
    for (; rounds < rounds_per_check && !state.stuck() && std::ssize(state.partials) <= shapes;
         ++rounds) {
      if (state.complete() || state.depth > attempt.max_height) return std::move(state.partials);
      grower.grow_round(shapes);
    }
    if (!attempt.optional) require_shapes_fit(*problem_, std::ssize(state.partials));
    if (!may_check || std::ssize(state.partials) > shapes) return std::nullopt;
    const std::vector<NodeSet> violated =
        violated_cuts(*problem_, direction_, state.capacity, state.partials, max_violated_ranks);
    if (violated.empty()) {
      if (state.stuck()) return std::nullopt;
      checkpoint = std::move(state);
      rounds_per_check *= 2;
    } else {
      for (const NodeSet& set : violated) tracker_.track(nodes_in(set));
      rounds_per_check = std::max<std::int64_t>(1, rounds / 2);
    }
  }
}

}  // namespace collsim::forests
