// Give each link any length. A block must travel at least the distance between its ranks, and the
// links offer their bandwidth times their length, so
//   algbw <= N (sum of bandwidth x length) / (sum of the distances between ranks).
// A cut is the case of lengths 0 and 1. The LP's dual gives the best lengths; they are rounded, and
// the limit is worked out again in whole numbers, so that the solver's error cannot make it wrong.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "algorithms/bounds/concurrent_flow.hpp"
#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"
#include "topologies/path_finder.hpp"
#include "topologies/text.hpp"

namespace collsim::bounds {
namespace {

constexpr double solver_tolerance = 1e-6;

struct Limit {
  Rate rate;
  Bound bound;
};

Rate rate_across(const Problem& problem, Bandwidth bandwidth, std::int64_t inside) {
  return {Int128{bandwidth.bits_per_second} * problem.ranks(),
          Int128{inside} * (problem.ranks() - inside)};
}

std::vector<std::vector<int>> candidate_sets(const Problem& problem) {
  constexpr int most_ranks_to_exhaust = 12;
  const int ranks = problem.ranks();
  std::vector<std::vector<int>> sets;
  if (ranks <= most_ranks_to_exhaust) {
    for (unsigned mask = 1; mask < 1U << (ranks - 1); ++mask) {
      std::vector<int>& set = sets.emplace_back();
      for (int rank = 0; rank < ranks; ++rank) {
        if ((mask >> rank & 1U) != 0) set.push_back(rank);
      }
    }
    return sets;
  }
  for (const Parts& parts : natural_partitions(problem)) {
    sets.insert(sets.end(), parts.begin(), parts.end());
    std::vector<int> half;
    for (std::size_t i = 0; i < parts.size() / 2; ++i)
      half.insert(half.end(), parts[i].begin(), parts[i].end());
    std::ranges::sort(half);
    sets.push_back(std::move(half));
  }
  return sets;
}

Limit best_cut(const Problem& problem) {
  Cut cut = narrowest_split(problem.fabric(), problem.nodes());
  Rate least = rate_across(problem, cut.bandwidth, ranks_inside(problem, cut));
  const std::vector<std::vector<int>> sets = candidate_sets(problem);
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    CutFinder finder(problem.fabric(), direction);
    for (const std::vector<int>& set : sets) {
      const Sides sides = sides_of(problem, set);
      const Rate rate =
          rate_across(problem, finder.width(sides.inside, sides.outside), std::ssize(set));
      if (rate < least) {
        least = rate;
        cut = finder.cut(sides.inside, sides.outside);
      }
    }
  }
  cut = snapped_to_hosts(problem, cut);
  const int inside = ranks_inside(problem, cut);
  return {
      least,
      {.algbw = least,
       .cut = cut,
       .description = describe_cut(problem, cut),
       .reason = fmt::format("{} x {} blocks must cross there", inside, problem.ranks() - inside)}};
}

std::optional<Limit> by_lengths(const Problem& problem, IdVector<LinkId, double> lengths) {
  // Divisible by all that is small, so that simple ratios survive the rounding.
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

  Int128 needed = 0;
  PathFinder finder(fabric);
  for (const NodeId from : problem.nodes()) {
    // Sums of these whole numbers stay below 2^53, so they are exact.
    const auto& distance = finder.costs_from(
        from, Direction::forward, [&](double cost, LinkId link) { return cost + lengths[link]; });
    for (const NodeId to : problem.nodes()) needed += static_cast<Int128>(distance[to]);
  }
  if (needed == 0) return std::nullopt;
  const Rate rate(offered * problem.ranks(), needed);
  std::vector<std::string> senders;
  senders.reserve(cut.nodes.size());
  for (const NodeId node : cut.nodes) senders.push_back(fabric.node(node).id);
  return Limit{
      rate,
      {.algbw = rate,
       .cut = cut,
       .description =
           fmt::format("{} out of {{{}}} together, {} in all", describe_links(fabric, cut.links),
                       listed(senders, 6), in_words(cut.bandwidth)),
       .reason = "blocks must take several of these hops, which binds harder than one cut"}};
}

}  // namespace

Bound alltoall(const Problem& problem) {
  Limit best = best_cut(problem);
  const auto try_lengths = [&](IdVector<LinkId, double> lengths) {
    std::optional<Limit> limit = by_lengths(problem, std::move(lengths));
    if (limit &&
        limit->rate.bytes_per_second() < best.rate.bytes_per_second() * (1 - solver_tolerance)) {
      best = std::move(*limit);
    }
  };
  const std::optional<ConcurrentFlow> flow = solve_concurrent_flow(problem);
  if (flow) {
    try_lengths(flow->prices);
  } else {
    try_lengths(IdVector<LinkId, double>(problem.fabric().links().size(), 1.0));
  }
  best.bound.exact =
      flow && std::abs(flow->pair_rate * problem.ranks() / best.rate.bytes_per_second() - 1) <=
                  solver_tolerance;
  return best.bound;
}

}  // namespace collsim::bounds
