// Two kinds of limit hold. The whole buffer must cross any cut that splits the ranks. And among p
// parts, each element must be sent from one part to another 2(p-1) times, which is the least for
// gossip by one-way messages; each of those leaves a part, and each enters one. Twice the time of
// allgather is not a limit.
//
// A switch that reduces and multicasts does a rank's work, so it must lie in a part too: in that of
// its neighbours, or else in one of its own, which adds bandwidth but no messages.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/bounds/tiers.hpp"

namespace collsim::bounds {
namespace {

/// The ranks, and then the switches that may reduce.
std::vector<NodeId> workers(const Problem& problem) {
  std::vector<NodeId> nodes = problem.nodes();
  for (const NodeId node : problem.fabric().nodes().ids()) {
    if (problem.switches_reduce() && problem.fabric().node(node).reduces) nodes.push_back(node);
  }
  return nodes;
}

/// The bandwidth out of the parts of a partition or, backward, into them. A part is a list of
/// positions among the workers.
class PartCuts {
 public:
  PartCuts(const Problem& problem, Direction direction, const Nesting& partitions)
      : problem_(problem),
        partitions_(partitions),
        isolator_(problem.fabric(), direction, workers(problem)),
        switches_of_(problem.ranks()) {
    const Fabric& fabric = problem.fabric();
    const IdVector<NodeId, Rank> rank_at = problem.ranks_by_node();
    const std::vector<NodeId> nodes = workers(problem);
    for (int worker = problem.ranks(); worker < std::ssize(nodes); ++worker) {
      Switch& one = switches_[worker] = {isolator_.width({&worker, 1}).bits_per_second};
      for (const LinkId link : fabric.links_at(nodes[worker], Direction::forward)) {
        const Rank rank = rank_at[fabric.link(link).to];
        if (!rank.valid()) continue;
        switches_of_[rank.value].push_back(worker);
        ++one.links_to_ranks;
      }
    }
  }

  /// The first level whose limit is the least and below `least`, which it lowers. No part is
  /// narrower than `floor`, so one is measured only while its level still has a chance.
  std::optional<int> tightest_level(Bandwidth floor, Rate& least) {
    std::optional<int> tightest;
    Int128 total = 0;  // no more than the level's bandwidth; exact when none is unmeasured
    for (const auto& [worker, one] : switches_) total += one.width;
    std::vector<Int128> share(partitions_.part_count());
    std::set<std::pair<std::size_t, int>> unmeasured;  // smallest first
    for (int index = 0; index < std::ssize(partitions_.levels()); ++index) {
      const Nesting::Level& level = partitions_.levels()[index];
      for (const int part : level.ended) {
        total -= share[part];
        unmeasured.erase({partitions_.members(part).size(), part});
      }
      for (const int part : level.formed) {
        share[part] = floor.bits_per_second;
        for (const int worker : switches_in(part)) share[part] -= switches_[worker].width;
        total += share[part];
        unmeasured.emplace(partitions_.members(part).size(), part);
      }
      const Int128 messages = Int128{2} * (level.size - 1);
      const Int128 enough = rounded_up(least.times(messages));
      while (total < enough && level.size > 1 && !unmeasured.empty()) {
        const int part = unmeasured.begin()->second;
        const Int128 limit =
            std::min<Int128>(enough - total + floor.bits_per_second, MaxFlow::unlimited);
        const Int128 width =
            isolator_.width(workers_in(part), static_cast<MaxFlow::Amount>(limit)).bits_per_second;
        if (width == limit) break;
        share[part] += width - floor.bits_per_second;
        total += width - floor.bits_per_second;
        unmeasured.erase(unmeasured.begin());
      }
      if (total >= enough || !unmeasured.empty()) continue;
      least = Rate(total, messages);
      tightest = index;
    }
    return tightest;
  }

  /// Around each part of the level, and then around each switch that is in none.
  std::vector<Cut> cuts(int level) {
    std::vector<Cut> cuts;
    std::map<int, Switch> apart = switches_;
    for (const int part : partitions_.parts_at(level)) {
      cuts.push_back(isolator_.cut(workers_in(part)));
      for (const int worker : switches_in(part)) apart.erase(worker);
    }
    for (const auto& [worker, one] : apart) cuts.push_back(isolator_.cut({&worker, 1}));
    return snapped_to_hosts(problem_, std::move(cuts));
  }

 private:
  struct Switch {
    MaxFlow::Amount width = 0;  ///< as a part of its own
    int links_to_ranks = 0;
  };

  std::vector<int> switches_in(int part) const {
    std::vector<int> inside;
    if (switches_.empty()) return inside;
    std::map<int, int> links;
    for (const int rank : partitions_.members(part)) {
      for (const int worker : switches_of_[rank]) {
        if (++links[worker] == switches_.at(worker).links_to_ranks) inside.push_back(worker);
      }
    }
    return inside;
  }

  std::vector<int> workers_in(int part) const {
    std::vector<int> inside = switches_in(part);
    inside.insert(inside.begin(), partitions_.members(part).begin(),
                  partitions_.members(part).end());
    return inside;
  }

  const Problem& problem_;
  const Nesting& partitions_;
  Isolator isolator_;
  std::map<int, Switch> switches_;
  std::vector<std::vector<int>> switches_of_;  // each rank, once for each link
};

Bound partition_bound(const Problem& problem, int parts, std::vector<Cut> cuts, Rate rate) {
  Bound bound{.algbw = rate, .parts = std::move(cuts)};
  double total = 0;
  for (const Cut& cut : bound.parts) total += cut.bandwidth.gigabytes_per_second();
  bound.cut = *std::ranges::min_element(bound.parts, {}, &Cut::bandwidth);
  bound.description = fmt::format("{}, with those of {} other {}", describe_cut(problem, bound.cut),
                                  parts - 1, parts == 2 ? "part" : "parts");
  bound.reason =
      fmt::format("the buffer must pass between these {} parts {} times, over {:.6g} GB/s in all",
                  parts, 2 * (parts - 1), total);
  return bound;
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
  Survey survey(problem);
  for (const Parts& parts : tier_partitions(problem)) survey.partitions.add(parts);
  for (const Direction direction : distinct_directions(problem.fabric())) {
    PartCuts parts(problem, direction, survey.partitions);
    if (const std::optional<int> level = parts.tightest_level(split.bandwidth, least)) {
      bound = partition_bound(problem, survey.partitions.levels()[*level].size, parts.cuts(*level),
                              least);
    }
  }
  // A forest for reducescatter and then one for allgather may take exactly this long.
  bound.exact = one_switch_meets(problem, least) ||
                (forwarders_balanced(problem) && survey.phases_in_turn == least);
  return bound;
}

}  // namespace collsim::bounds
