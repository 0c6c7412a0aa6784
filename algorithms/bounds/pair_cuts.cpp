#include "algorithms/bounds/pair_cuts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/host_aligner.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/bounds/tiers.hpp"
#include "algorithms/traffic/matrix.hpp"
#include "base/error.hpp"
#include "base/hashing.hpp"
#include "base/text.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {
namespace {

void add_new_sets(Parts more, Parts& sets) {
  const auto hash_of = [](const std::vector<int>& set) {
    std::uint64_t sum = 0;
    for (const int rank : set) sum += mix(0, rank);
    return sum;
  };
  std::unordered_set<std::uint64_t> known;
  for (const std::vector<int>& set : sets) known.insert(hash_of(set));
  for (std::vector<int>& set : more) {
    if (known.insert(hash_of(set)).second) sets.push_back(std::move(set));
  }
}

/// Returns the sets of ranks to find cuts around. For a few ranks, that is every set. For more, it
/// is the parts of each partition, the union of the first half of those parts, and each tier's
/// sets.
Parts candidate_sets(const Problem& problem) {
  constexpr int max_ranks_to_exhaust = 12;
  const int ranks = problem.ranks();
  Parts sets;
  if (ranks <= max_ranks_to_exhaust) {
    for (unsigned mask = 1; mask < 1U << (ranks - 1); ++mask) {
      std::vector<int>& set = sets.emplace_back();
      for (int rank = 0; rank < ranks; ++rank) {
        if ((mask >> rank & 1U) != 0) set.push_back(rank);
      }
    }
    return sets;
  }
  // Thousands of distinct bandwidths give thousands of nearly equal partitions. Then only every
  // `stride`th level contributes its half and the parts that are about to grow only slightly. The
  // last few levels are not formed by bandwidth, so they always contribute.
  constexpr std::int64_t max_members = 1 << 19;
  constexpr int last_few = 6;
  const PartitionHierarchy partitions = PartitionCandidates(problem).partitions;
  const auto levels = static_cast<int>(partitions.levels().size());
  const std::int64_t stride = 1 + (std::int64_t{levels} * ranks / max_members);
  const std::vector<bool> grows_slightly = partitions.parts_with_similar_parent();
  for (int index = 0; index < levels; ++index) {
    const PartitionHierarchy::Level& level = partitions.levels()[index];
    if (level.size == 1) continue;
    const bool whole = index % stride == 0 || index + last_few >= levels;
    for (const int part : level.formed) {
      const std::span<const int> members = partitions.members(part);
      if (whole || !grows_slightly[part]) sets.emplace_back(members.begin(), members.end());
    }
    if (!whole) continue;
    std::vector<int>& half = sets.emplace_back();
    const std::vector<int> parts = partitions.parts_at(index);
    for (const int part : std::span(parts).first(parts.size() / 2))
      std::ranges::copy(partitions.members(part), std::back_inserter(half));
  }
  add_new_sets(tier_sets(problem), sets);
  Parts singles(problem.collective() == Collective::alltoall ? 0 : ranks);
  for (int rank = 0; std::vector<int> & single : singles) single = {rank++};
  add_new_sets(std::move(singles), sets);
  return sets;
}

std::vector<int> ranks_within(const Problem& problem, const Cut& cut) {
  std::vector<int> inside;
  for (const Rank rank : problem.nodes().ids()) {
    if (std::ranges::binary_search(cut.nodes, problem.node(rank))) inside.push_back(rank.value);
  }
  return inside;
}

Cut tightest_of_candidates(const Problem& problem, const PairDemands& demands) {
  Cut cut = narrowest_split(problem.fabric(), problem.nodes());
  const Bandwidth narrowest = cut.bandwidth;
  std::optional<Rate> least;  // of a unit
  if (const Int128 units = demands.across(ranks_within(problem, cut), cut.direction); units > 0)
    least.emplace(narrowest.bits_per_second, units);
  const Parts sets = candidate_sets(problem);
  const std::vector<Direction> directions =
      problem.shape().matrix ? std::vector{Direction::forward, Direction::backward}
                             : distinct_directions(problem.fabric());
  for (const Direction direction : directions) {
    IsolatingCutFinder cut_finder(problem.fabric(), direction, problem.nodes());
    const std::vector<int>* tightest = nullptr;
    for (const std::vector<int>& set : sets) {
      const Int128 units = demands.across(set, direction);
      if (units == 0) continue;
      const auto enough = static_cast<MaxFlow::Amount>(std::min<Int128>(
          least ? rounded_up(least->times(units)) : MaxFlow::unlimited, MaxFlow::unlimited));
      if (enough <= narrowest.bits_per_second) continue;
      if (const Bandwidth width = cut_finder.width(set, enough); width.bits_per_second < enough) {
        least.emplace(width.bits_per_second, units);
        tightest = &set;
      }
    }
    if (tightest != nullptr) cut = cut_finder.cut(*tightest);
  }
  return cut;
}

/// Newton's iteration: if the root cannot send to every rank at the rate that the cut allows, the
/// flow's own minimum cut is tighter.
Cut tightest_around_root(const Problem& problem) {
  const Fabric& fabric = problem.fabric();
  const Direction direction =
      ends_at_root(problem.collective()) ? Direction::backward : Direction::forward;
  const NodeId root = problem.node(problem.root());
  MaxFlow flow(fabric, direction);
  const NodeId sink = flow.add_node();
  std::vector<int> drains;
  for (const NodeId node : problem.nodes()) {
    if (node != root) drains.push_back(flow.add_arc(node, sink, 0));
  }
  std::int64_t unit = 0;
  for (const Link& link : fabric.links()) unit = std::gcd(unit, link.bandwidth.bits_per_second);
  unit = std::max<std::int64_t>(unit, 1);
  for (Cut cut = cut_around(fabric, std::vector{root}, direction);;) {
    const MaxFlow::Amount each = cut.bandwidth.bits_per_second / unit;
    if (each > MaxFlow::unlimited / problem.ranks())
      throw InputError("the bandwidths have too many digits for exact arithmetic; round them");
    const MaxFlow::Amount demand = each * (problem.ranks() - 1);
    const Int128 beyond = problem.ranks() - ranks_inside(problem, cut);
    for (const LinkId link : fabric.links().ids()) {
      const Int128 capacity = fabric.link(link).bandwidth.bits_per_second / unit * beyond;
      flow.set_capacity(
          link.value, static_cast<MaxFlow::Amount>(std::min<Int128>(capacity, Int128{demand} + 1)));
    }
    for (const int drain : drains) flow.set_capacity(drain, each);
    if (flow.solve(root, sink, demand) == demand) return cut;
    cut = cut_around(fabric, flow.side_as_list({&root, 1}, Direction::forward), direction);
  }
}

/// Returns the same cut as seen from the side with fewer ranks, which is shorter to describe.
Cut from_smaller_side(const Problem& problem, const Cut& cut) {
  if (2 * ranks_inside(problem, cut) <= problem.ranks()) return cut;
  NodeSet others(problem.fabric().nodes().size(), true);
  for (const NodeId node : cut.nodes) others[node] = false;
  return cut_around(problem.fabric(), others, opposite(cut.direction));
}

}  // namespace

// Rounding demands down keeps the bound true, and its arithmetic within 128 bits.
PairDemands::PairDemands(const Shape& shape) : shape_(&shape), size_(shape.blocks()) {
  if (!shape.matrix) return;
  const std::uint64_t bytes = shape.matrix->size().count;
  while (bytes / unit_ > std::uint64_t{1} << 32U) unit_ *= 2;
  size_ = static_cast<std::int64_t>((bytes + unit_ - 1) / unit_);
}

std::int64_t PairDemands::between(int from, int to) const {
  if (from == to) return 0;
  if (shape_->matrix)
    return static_cast<std::int64_t>(shape_->matrix->bytes()[(from * shape_->ranks) + to] / unit_);
  if (is_all_pairs(shape_->collective)) return 1;
  const int block = shape_->collective == Collective::scatter ? to : from;
  return shape_->source(block) == Rank(from) && shape_->destination(block) == Rank(to) ? 1 : 0;
}

Int128 PairDemands::across(std::span<const int> inside, Direction direction) const {
  if (shape_->collective == Collective::alltoall)
    return Int128{std::ssize(inside)} * (shape_->ranks - std::ssize(inside));
  std::vector<bool> is_inside(shape_->ranks);
  for (const int rank : inside) is_inside[rank] = true;
  const bool out = direction == Direction::forward;
  Int128 total = 0;
  for (const int rank : inside) {
    const BlockList blocks = out ? shape_->input(Rank(rank)) : shape_->output(Rank(rank));
    for (int i = 0; i < blocks.count; ++i) {
      const int peer =
          (out ? shape_->destination(blocks.at(i)) : shape_->source(blocks.at(i))).value;
      if (!is_inside[peer]) total += out ? between(rank, peer) : between(peer, rank);
    }
  }
  return total;
}

Bound narrowest_pair_cut(const Problem& problem) {
  const PairDemands demands(problem.shape());
  const Cut cut = HostAligner(problem).aligned(
      is_rooted(problem.collective()) ? from_smaller_side(problem, tightest_around_root(problem))
                                      : tightest_of_candidates(problem, demands));
  const std::vector<int> inside = ranks_within(problem, cut);
  const Int128 units = demands.across(inside, cut.direction);
  if (units == 0)
    return {.algbw = std::nullopt, .description = "no link", .reason = "no rank sends to another"};
  std::string what =
      "the data of " + counted(static_cast<std::size_t>(units), "pair") + " of ranks";
  if (problem.collective() == Collective::alltoall) {
    what = fmt::format("the data of {} x {} pairs of ranks", inside.size(),
                       problem.ranks() - inside.size());
  }
  if (problem.shape().matrix)
    what = fmt::format("{:.4g} times the size",
                       static_cast<double>(units) / static_cast<double>(demands.size()));
  return {.algbw = Rate(Int128{cut.bandwidth.bits_per_second} * demands.size(), units),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = what + " must cross there"};
}

}  // namespace collsim::bounds
