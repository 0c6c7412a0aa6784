// ForestColl splits the switches off first, and runs a max-flow for each edge to be sure that the
// trees can still be completed. Here a ledger of a few cuts stands in for that, and max-flows only
// audit it now and then. If an audit finds a starved set, the ledger takes it in, and growth
// resumes from the last state that passed. From such a state some branch always fits, by the
// splitting-off theorem of Bang-Jensen, Frank and Jackson, so the method is exact.
#include "algorithms/forests/packing.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "algorithms/forests/effort.hpp"
#include "topologies/graph/min_cut.hpp"
#include "topologies/graph/nesting.hpp"

namespace collsim::forests {
namespace {

/// The most nodes around these ranks that have as narrow a way in as the fewest.
NodeSet largest_around(const Problem& problem, std::span<const int> part, MaxFlow& flow) {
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

// The cuts that bind most often are around the islands of wide links, so those are watched at once.
TreePacker::TreePacker(const Problem& problem, Direction direction)
    : problem_(&problem), direction_(direction), ledger_(problem, direction) {
  constexpr int most_ranks_for_all = 600;
  constexpr int most_ranks_for_largest = 4096;  // each costs a search of the whole fabric
  const Fabric& fabric = problem.fabric();
  Nesting partitions(fabric, problem.nodes());
  partitions.add(parts_by_neighbours(fabric, problem.nodes()));
  const std::vector<bool> passing = partitions.about_to_grow_by_little();
  Isolator isolator(fabric, opposite(direction), problem.nodes());
  MaxFlow flow(fabric, direction);
  for (int part = 0; part < partitions.part_count(); ++part) {
    const std::span<const int> ranks = partitions.members(part);
    if (std::ssize(ranks) == problem.ranks() ||
        (passing[part] && problem.ranks() > most_ranks_for_all))
      continue;
    ledger_.watch(isolator.cut(ranks).nodes);
    if (problem.ranks() <= most_ranks_for_largest)
      ledger_.watch(largest_around(problem, ranks, flow));
  }
  ledger_.call_natural();
}

std::optional<std::vector<Batch>> TreePacker::pack(TreeCount trees_per_root, const Room& room,
                                                   const Attempt& attempt) {
  Grove sound{room, seedlings(*problem_, trees_per_root)};
  if (!starved_sets(*problem_, direction_, room, sound.batches, 1).empty()) return std::nullopt;
  for (Batch& batch : sound.batches) batch.thrifty = attempt.pace == Pace::thrifty_sheaf;
  if (sound.batches.size() == 1) {
    const Batch whole = sound.batches.front();
    const TreeCount parts = first_batches(*problem_, trees_per_root);
    sound.batches.assign(parts, whole);
    for (TreeCount i = 0; i < parts; ++i)
      sound.batches[i].tree.weight = (trees_per_root + i) / parts;
  }
  std::mt19937 random(attempt.order);
  for (std::size_t i = 1; attempt.order > 0 && i < sound.batches.size(); ++i) {
    std::swap(sound.batches[i], sound.batches[random() % (i + 1)]);
  }
  return grow(std::move(sound), attempt);
}

std::optional<std::vector<Batch>> TreePacker::grow(Grove sound, const Attempt& attempt) {
  constexpr TreeCount most_edges_to_audit = 1 << 18;  // in an optional attempt
  const TreeCount first_shapes = std::ssize(sound.batches);
  const bool audits = !attempt.optional || first_shapes * problem_->ranks() <= most_edges_to_audit;
  const TreeCount shapes =
      std::min(most_shapes(*problem_), attempt.optional ? (2 * first_shapes) + 256 : any_height);
  // With few trees on many ranks, a set for every rank would slow the ledger more than it helped.
  const int lessons =
      attempt.pace == Pace::branch ? problem_->ranks() : static_cast<int>(first_shapes);
  for (std::int64_t between_audits = any_height;;) {
    Growth growth(*problem_, direction_, ledger_, attempt.pace, sound);
    Grove& grove = growth.grove;
    std::int64_t rounds = 0;
    for (; rounds < between_audits && !grove.stuck() && std::ssize(grove.batches) <= shapes;
         ++rounds) {
      if (grove.complete() || grove.depth > attempt.max_height) return std::move(grove.batches);
      growth.round(shapes);
    }
    if (!attempt.optional) require_room_for_shapes(*problem_, std::ssize(grove.batches));
    if (!audits || std::ssize(grove.batches) > shapes) return std::nullopt;
    const std::vector<NodeSet> starved =
        starved_sets(*problem_, direction_, grove.room, grove.batches, lessons);
    if (starved.empty()) {
      if (grove.stuck()) return std::nullopt;
      sound = std::move(grove);
      between_audits *= 2;
    } else {
      for (const NodeSet& set : starved) ledger_.watch(set);
      between_audits = std::max<std::int64_t>(1, rounds / 2);
    }
  }
}

}  // namespace collsim::forests
