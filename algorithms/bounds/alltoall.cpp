// The bound of alltoall. Give each link any length. A block must travel at least the distance
// between its ranks, and the links offer their bandwidth times their length, so
//   algbw <= N (sum of bandwidth x length) / (sum of the distances between ranks).
// A cut is the special case of lengths 0 and 1. The LP's dual gives the best lengths. They are
// rounded, and the limit is recomputed in integers, so that solver error cannot make it wrong.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "algorithms/bounds/concurrent_flow.hpp"
#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/distances.hpp"
#include "algorithms/bounds/host_aligner.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/bounds/tiers.hpp"
#include "base/hashing.hpp"
#include "base/text.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {
namespace {

constexpr double solver_tolerance = 1e-6;

struct AlltoallLimit {
  Rate rate;
  Bound bound;
};

Rate rate_across(const Problem& problem, Bandwidth bandwidth, std::int64_t inside) {
  return {Int128{bandwidth.bits_per_second} * problem.ranks(),
          Int128{inside} * (problem.ranks() - inside)};
}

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
  return sets;
}

AlltoallLimit best_cut(const Problem& problem) {
  Cut cut = narrowest_split(problem.fabric(), problem.nodes());
  const Bandwidth narrowest = cut.bandwidth;
  Rate least = rate_across(problem, narrowest, ranks_inside(problem, cut));
  const Parts sets = candidate_sets(problem);
  for (const Direction direction : distinct_directions(problem.fabric())) {
    IsolatingCutFinder cut_finder(problem.fabric(), direction, problem.nodes());
    const std::vector<int>* tightest = nullptr;
    for (const std::vector<int>& set : sets) {
      const Int128 blocks = Int128{std::ssize(set)} * (problem.ranks() - std::ssize(set));
      const auto enough = static_cast<MaxFlow::Amount>(
          std::min<Int128>(rounded_up(least.times(blocks, problem.ranks())), MaxFlow::unlimited));
      if (enough <= narrowest.bits_per_second) continue;
      if (const Bandwidth width = cut_finder.width(set, enough); width.bits_per_second < enough) {
        least = rate_across(problem, width, std::ssize(set));
        tightest = &set;
      }
    }
    if (tightest != nullptr) cut = cut_finder.cut(*tightest);
  }
  cut = HostAligner(problem).aligned(cut);
  const int inside = ranks_inside(problem, cut);
  return {
      least,
      {.algbw = least,
       .cut = cut,
       .description = describe_cut(problem, cut),
       .reason = fmt::format("{} x {} blocks must cross there", inside, problem.ranks() - inside)}};
}

/// Returns the limit that these link lengths prove, if they prove any.
std::optional<AlltoallLimit> limit_from_lengths(const Problem& problem,
                                                IdVector<LinkId, double> lengths) {
  // This has all small divisors, so that simple ratios survive the rounding.
  constexpr double longest = 720'720.0 * 1024;
  const Fabric& fabric = problem.fabric();
  const double most = std::ranges::max(lengths);
  if (most <= 0) return std::nullopt;
  Cut cut;
  Int128 offered = 0;
  for (const LinkId id : lengths.ids()) {
    lengths[id] = std::round(lengths[id] / most * longest);
    if (lengths[id] == 0) continue;
    const Link& link = fabric.link(id);
    offered += static_cast<Int128>(lengths[id]) * link.bandwidth.bits_per_second;
    cut.nodes.push_back(link.from);
    cut.links.push_back(id);
    cut.bandwidth += link.bandwidth;
  }
  std::ranges::sort(cut.nodes);
  cut.nodes.erase(std::ranges::unique(cut.nodes).begin(), cut.nodes.end());

  const Int128 needed = total_distance(problem, lengths);
  if (needed == 0) return std::nullopt;
  const Rate rate(offered * problem.ranks(), needed);
  std::vector<std::string> senders;
  senders.reserve(cut.nodes.size());
  for (const NodeId node : cut.nodes) senders.push_back(fabric.node(node).id);
  return AlltoallLimit{
      rate,
      {.algbw = rate,
       .cut = cut,
       .description =
           fmt::format("{} out of {{{}}} together, {} in all", describe_links(fabric, cut.links),
                       listed(senders, 6), describe_bandwidth(cut.bandwidth)),
       .reason = "blocks must take several of these hops, which binds harder than one cut"}};
}

/// True if lengths of 1 could give a limit below `rate`. Wide links usually rule that out.
bool hops_may_bind(const Problem& problem, const Rate& rate) {
  Int128 offered = 0;
  for (const Link& link : problem.fabric().links()) offered += link.bandwidth.bits_per_second;
  return Rate(offered * problem.ranks(), max_total_hops(problem)) < rate;
}

}  // namespace

Bound alltoall(const Problem& problem) {
  AlltoallLimit best = best_cut(problem);
  const auto try_lengths = [&](IdVector<LinkId, double> lengths) {
    std::optional<AlltoallLimit> limit = limit_from_lengths(problem, std::move(lengths));
    if (limit &&
        limit->rate.bytes_per_second() < best.rate.bytes_per_second() * (1 - solver_tolerance)) {
      best = std::move(*limit);
    }
  };
  const auto confirms = [&](double pair_rate) {
    return std::abs((pair_rate * problem.ranks() / best.rate.bytes_per_second()) - 1) <=
           solver_tolerance;
  };
  if (const std::optional<double> pair_rate = symmetric_pair_rate(problem);
      pair_rate && confirms(*pair_rate))
    return best.bound;
  const std::optional<ConcurrentFlow> flow = solve_concurrent_flow(problem);
  if (flow) {
    try_lengths(flow->prices);
  } else if (hops_may_bind(problem, best.rate)) {
    try_lengths(IdVector<LinkId, double>(problem.fabric().links().size(), 1.0));
  }
  best.bound.exact = flow && confirms(flow->pair_rate);
  return best.bound;
}

}  // namespace collsim::bounds
