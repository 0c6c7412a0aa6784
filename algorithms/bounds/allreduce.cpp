// The bound of allreduce, which is the lower of two limits. First, the whole buffer must cross any
// cut that splits the ranks. Second, among p parts each element must be sent from one part to
// another 2(p-1) times, the minimum for gossip by one-way messages; each such message leaves one
// part and enters another. Twice the time of allgather is not a limit.
//
// A switch that reduces and multicasts does a rank's work, so it must lie in a part too: that of
// its neighbours, or else a part of its own, which adds bandwidth but no messages.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/host_aligner.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/bounds/tiers.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {
namespace {

/// Returns the nodes that can reduce: the ranks, followed by the switches that may.
std::vector<NodeId> reducing_nodes(const Problem& problem) {
  std::vector<NodeId> nodes = problem.nodes();
  for (const NodeId node : problem.fabric().nodes().ids()) {
    if (problem.switches_reduce() && problem.fabric().node(node).reduces) nodes.push_back(node);
  }
  return nodes;
}

/// Measures the bandwidth out of the parts of a partition or, backward, into them. A part is a list
/// of indices into reducing_nodes().
class PartCuts {
 public:
  PartCuts(const Problem& problem, Direction direction, const PartitionHierarchy& partitions)
      : problem_(problem),
        partitions_(partitions),
        cut_finder_(problem.fabric(), direction, reducing_nodes(problem)),
        switches_of_(problem.ranks()) {
    const Fabric& fabric = problem.fabric();
    const IdVector<NodeId, Rank> rank_at = problem.ranks_by_node();
    const std::vector<NodeId> nodes = reducing_nodes(problem);
    for (int reducer = problem.ranks(); reducer < std::ssize(nodes); ++reducer) {
      Switch& reducing_switch =
          switches_[reducer] = {cut_finder_.width({&reducer, 1}).bits_per_second};
      for (const LinkId link : fabric.links_at(nodes[reducer], Direction::forward)) {
        const Rank rank = rank_at[fabric.link(link).to];
        if (!rank.valid()) continue;
        switches_of_[rank.value].push_back(reducer);
        ++reducing_switch.links_to_ranks;
      }
    }
  }

  /// Returns the first level with the lowest limit, if that is below `least`, and lowers `least` to
  /// it. No part is narrower than `floor`, so a part is measured only while its level can still
  /// win.
  std::optional<int> tightest_level(Bandwidth floor, Rate& least) {
    std::optional<int> tightest;
    Int128 total = 0;  // at most the level's bandwidth; exact once all parts are measured
    for (const auto& [reducer, reducing_switch] : switches_) total += reducing_switch.width;
    std::vector<Int128> share(partitions_.part_count());
    std::set<std::pair<std::size_t, int>> unmeasured;  // smallest first
    for (int index = 0; index < std::ssize(partitions_.levels()); ++index) {
      const PartitionHierarchy::Level& level = partitions_.levels()[index];
      for (const int part : level.ended) {
        total -= share[part];
        unmeasured.erase({partitions_.members(part).size(), part});
      }
      for (const int part : level.formed) {
        share[part] = floor.bits_per_second;
        for (const int reducer : switches_in(part)) share[part] -= switches_[reducer].width;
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
            cut_finder_.width(reducers_in(part), static_cast<MaxFlow::Amount>(limit))
                .bits_per_second;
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

  /// Returns the cut around each part of the level, and then around each switch that is in no part.
  std::vector<Cut> cuts(int level) {
    std::vector<Cut> cuts;
    std::map<int, Switch> unassigned = switches_;
    for (const int part : partitions_.parts_at(level)) {
      cuts.push_back(cut_finder_.cut(reducers_in(part)));
      for (const int reducer : switches_in(part)) unassigned.erase(reducer);
    }
    for (const auto& [reducer, reducing_switch] : unassigned)
      cuts.push_back(cut_finder_.cut({&reducer, 1}));
    const HostAligner aligner(problem_);
    for (Cut& cut : cuts) cut = aligner.aligned(std::move(cut));
    return cuts;
  }

 private:
  struct Switch {
    MaxFlow::Amount width = 0;  ///< bandwidth of the cut around the switch alone
    int links_to_ranks = 0;
  };

  std::vector<int> switches_in(int part) const {
    std::vector<int> inside;
    if (switches_.empty()) return inside;
    std::map<int, int> links;
    for (const int rank : partitions_.members(part)) {
      for (const int reducer : switches_of_[rank]) {
        if (++links[reducer] == switches_.at(reducer).links_to_ranks) inside.push_back(reducer);
      }
    }
    return inside;
  }

  std::vector<int> reducers_in(int part) const {
    std::vector<int> inside = switches_in(part);
    inside.insert(inside.begin(), partitions_.members(part).begin(),
                  partitions_.members(part).end());
    return inside;
  }

  const Problem& problem_;
  const PartitionHierarchy& partitions_;
  IsolatingCutFinder cut_finder_;
  std::map<int, Switch> switches_;
  std::vector<std::vector<int>> switches_of_;  // each rank's switches, once for each link
};

Bound partition_bound(const Problem& problem, int parts, std::vector<Cut> cuts, Rate rate) {
  Bound bound{.algbw = rate, .parts = std::move(cuts)};
  double total = 0;
  for (const Cut& cut : bound.parts) total += cut.bandwidth.gigabytes_per_second();
  bound.cut = *std::ranges::min_element(bound.parts, {}, &Cut::bandwidth);
  const PartitionDescription words = describe_partition(problem, bound.parts);
  bound.description = words.links;
  bound.reason =
      fmt::format("the buffer must be sent {} times among the {}, over {:.6g} GB/s in all",
                  2 * (parts - 1), words.parts, total);
  return bound;
}

/// True if each rank can send the buffer to one switch at this rate, and get the sum back.
bool one_switch_reaches(const Problem& problem, Rate rate) {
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
  const Cut split =
      HostAligner(problem).aligned(narrowest_split(problem.fabric(), problem.nodes()));
  Rate least(split.bandwidth.bits_per_second, 1);
  Bound bound{.algbw = least,
              .cut = split,
              .description = describe_cut(problem, split),
              .reason = "the whole buffer must cross there"};
  PartitionCandidates candidates(problem);
  for (const Parts& parts : tier_partitions(problem)) candidates.partitions.add(parts);
  for (const Direction direction : distinct_directions(problem.fabric())) {
    PartCuts parts(problem, direction, candidates.partitions);
    if (const std::optional<int> level = parts.tightest_level(split.bandwidth, least)) {
      bound = partition_bound(problem, candidates.partitions.levels()[*level].size,
                              parts.cuts(*level), least);
    }
  }
  // The bound is exact if one switch reaches it, or a reducescatter followed by an allgather does.
  bound.exact = one_switch_reaches(problem, least) ||
                (forwarders_balanced(problem) && candidates.sequential_phases_rate == least);
  return bound;
}

}  // namespace collsim::bounds
