// Two kinds of limit hold. The whole buffer must cross any cut that splits the ranks. And among p
// parts, each element must be sent from one part to another 2(p-1) times, which is the least for
// gossip by one-way messages; each of those leaves a part, and each enters one. Twice the time of
// allgather is not a limit.
#include <fmt/core.h>

#include <algorithm>

#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"

namespace collsim::bounds {
namespace {

Rate partition_rate(const Problem& problem, const Parts& parts, CutFinder& finder) {
  Int128 total = 0;
  for (const std::vector<int>& part : parts) {
    const Sides sides = sides_of(problem, part);
    total += finder.width(sides.inside, sides.outside).bits_per_second;
  }
  return {total, Int128{2} * (std::ssize(parts) - 1)};
}

Bound partition_bound(const Problem& problem, const Parts& parts, Direction direction, Rate rate) {
  CutFinder finder(problem.fabric(), direction);
  Bound bound{.algbw = rate};
  double total = 0;
  for (const std::vector<int>& part : parts) {
    const Sides sides = sides_of(problem, part);
    bound.parts.push_back(snapped_to_hosts(problem, finder.cut(sides.inside, sides.outside)));
    total += bound.parts.back().bandwidth.gigabytes_per_second();
  }
  bound.cut = std::ranges::min(bound.parts, {}, &Cut::bandwidth);
  bound.description = fmt::format("{}, with those of {} other {}", describe_cut(problem, bound.cut),
                                  parts.size() - 1, parts.size() == 2 ? "part" : "parts");
  bound.reason =
      fmt::format("the buffer must pass between these {} parts {} times, over {:.6g} GB/s in all",
                  parts.size(), 2 * (parts.size() - 1), total);
  return bound;
}

/// Whether a forest for reducescatter and then one for allgather take exactly this long.
bool forests_meet(const Problem& problem, Rate rate) {
  const auto phase = [&](Direction direction) {
    return allgather(problem, direction).algbw.value_or(rate);
  };
  return forwarders_balanced(problem) &&
         in_turn(phase(Direction::forward), phase(Direction::backward)) == rate;
}

}  // namespace

Bound allreduce(const Problem& problem) {
  const Cut split = snapped_to_hosts(problem, narrowest_split(problem.fabric(), problem.nodes()));
  Rate least(split.bandwidth.bits_per_second, 1);
  Bound bound{.algbw = least,
              .cut = split,
              .description = describe_cut(problem, split),
              .reason = "the whole buffer must cross there"};
  const std::vector<Parts> partitions = natural_partitions(problem);
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    CutFinder finder(problem.fabric(), direction);
    for (const Parts& parts : partitions) {
      if (const Rate rate = partition_rate(problem, parts, finder); rate < least) {
        least = rate;
        bound = partition_bound(problem, parts, direction, rate);
      }
    }
  }
  bound.exact = forests_meet(problem, least);
  return bound;
}

}  // namespace collsim::bounds
