// Two kinds of limit hold. The whole buffer must cross any cut that splits the ranks. And among p
// parts, each element must be sent from one part to another 2(p-1) times, which is the least for
// gossip by one-way messages; each of those leaves a part, and each enters one. Twice the time of
// allgather is not a limit.
//
// A switch that reduces and multicasts does a rank's work, so it must lie in a part too: in that of
// its neighbours, or else in one of its own, which adds bandwidth but no messages.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"

namespace collsim::bounds {
namespace {

using NodeParts = std::vector<std::vector<NodeId>>;

NodeParts nodes_in(const Problem& problem, const Parts& parts) {
  const Fabric& fabric = problem.fabric();
  NodeParts nodes(parts.size());
  IdVector<NodeId, int> part_of(fabric.nodes().size(), -1);
  for (int part = 0; part < std::ssize(parts); ++part) {
    for (const int rank : parts[part]) {
      nodes[part].push_back(problem.node(Rank(rank)));
      part_of[nodes[part].back()] = part;
    }
  }
  for (const NodeId node : fabric.nodes().ids()) {
    if (!problem.switches_reduce() || !fabric.node(node).reduces) continue;
    std::set<int> near;
    for (const LinkId link : fabric.links_at(node, Direction::forward))
      near.insert(part_of[fabric.link(link).to]);
    near.erase(-1);
    (near.size() == 1 ? nodes[*near.begin()] : nodes.emplace_back()).push_back(node);
  }
  return nodes;
}

std::vector<NodeId> all_but(const NodeParts& parts, const std::vector<NodeId>& own) {
  std::vector<NodeId> others;
  for (const std::vector<NodeId>& part : parts) {
    if (&part != &own) others.insert(others.end(), part.begin(), part.end());
  }
  return others;
}

Rate partition_rate(const Problem& problem, const Parts& parts, CutFinder& finder) {
  Int128 total = 0;
  const NodeParts nodes = nodes_in(problem, parts);
  for (const std::vector<NodeId>& part : nodes) {
    total += finder.width(part, all_but(nodes, part)).bits_per_second;
  }
  return {total, Int128{2} * (std::ssize(parts) - 1)};
}

Bound partition_bound(const Problem& problem, const Parts& parts, Direction direction, Rate rate) {
  CutFinder finder(problem.fabric(), direction);
  Bound bound{.algbw = rate};
  double total = 0;
  const NodeParts nodes = nodes_in(problem, parts);
  for (const std::vector<NodeId>& part : nodes) {
    bound.parts.push_back(snapped_to_hosts(problem, finder.cut(part, all_but(nodes, part))));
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

/// Whether each rank can send the buffer to one switch at this rate, and get the sum back.
bool one_switch_meets(const Problem& problem, Rate rate) {
  const Fabric& fabric = problem.fabric();
  const auto serves = [&](NodeId hub, NodeId gpu) {
    Bandwidth total;
    for (const LinkId id : fabric.links_at(gpu, Direction::forward)) {
      if (fabric.link(id).to == hub && fabric.link(id).reverse.valid())
        total += fabric.link(id).bandwidth;
    }
    return !(Rate(total.bits_per_second, 1) < rate);
  };
  return problem.switches_reduce() &&
         std::ranges::any_of(
             fabric.links_at(problem.node(Rank(0)), Direction::forward), [&](LinkId id) {
               const NodeId hub = fabric.link(id).to;
               return fabric.node(hub).reduces &&
                      std::ranges::all_of(problem.nodes(),
                                          [&](NodeId gpu) { return serves(hub, gpu); });
             });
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
  bound.exact = one_switch_meets(problem, least) || forests_meet(problem, least);
  return bound;
}

}  // namespace collsim::bounds
