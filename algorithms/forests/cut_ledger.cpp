#include "algorithms/forests/cut_ledger.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "topologies/graph/flow_sweep.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::forests {

std::vector<Batch> seedlings(const Problem& problem, TreeCount count) {
  std::vector<Batch> batches;
  for (const Rank root : forest_roots(problem)) {
    batches.push_back(
        {{root, count}, RankSet(problem.ranks()).set(root.value), {problem.node(root)}});
  }
  return batches;
}

std::vector<NodeSet> starved_sets(const Problem& problem, Direction direction, const Room& room,
                                  std::span<const Batch> batches, int most_ranks) {
  MaxFlow flow(problem.fabric(), opposite(direction));  // from each rank back to the trees
  for (const LinkId link : room.ids()) flow.set_capacity(link.value, room[link]);
  std::map<RankSet, TreeCount> unfinished;
  for (const Batch& batch : batches) {
    if (!batch.members.all()) unfinished[batch.members] += batch.tree.weight;
  }
  const NodeId source = flow.add_node();
  TreeCount demand = 0;
  for (const auto& [members, weight] : unfinished) {
    const NodeId hub = flow.add_node();
    flow.add_arc(hub, source, weight);
    demand += weight;
    for (auto rank = members.find_first(); rank != RankSet::npos; rank = members.find_next(rank)) {
      flow.add_arc(problem.node(Rank(rank)), hub, weight);
    }
  }

  std::vector<NodeSet> sets =
      FlowSweep(flow, source, problem.nodes()).short_sets(demand, most_ranks);
  for (NodeSet& set : sets) set.resize(problem.fabric().nodes().size());
  return sets;
}

CutLedger::CutLedger(const Problem& problem, Direction direction)
    : fabric_(&problem.fabric()),
      direction_(direction),
      rank_at_(problem.ranks_by_node()),
      sets_of_(problem.ranks()),
      links_(fabric_->links().size()) {}

void CutLedger::watch(const std::vector<NodeId>& ascending) {
  if (!known_.insert(ascending).second) return;
  const auto index = static_cast<int>(sets_.size());
  Watched watched{{},
                  cut_around(*fabric_, ascending, opposite(direction_)).links,
                  cut_around(*fabric_, ascending, direction_).links};
  for (const NodeId node : ascending) {
    if (rank_at_[node].valid()) watched.ranks.push_back(rank_at_[node]);
  }
  std::ranges::sort(watched.ranks);
  for (const Rank rank : watched.ranks) sets_of_[rank].push_back(index);
  for (const LinkId link : watched.entering) links_[link].entered.push_back(index);
  sets_.push_back(std::move(watched));
}

void CutLedger::watch(const NodeSet& set) {
  std::vector<NodeId> nodes;
  for (const NodeId node : set.ids()) {
    if (set[node]) nodes.push_back(node);
  }
  watch(nodes);
}

void CutLedger::call_natural() {
  for (Watched& set : sets_) set.natural = true;
}

void CutLedger::tighten(int set) {
  for (const LinkId link : sets_[set].entering) links_[link].tight_entered.push_back(set);
  for (const LinkId link : sets_[set].leaving) links_[link].tight_left.push_back(set);
}

void CutLedger::recount(const Room& room, std::span<Batch> batches) {
  for (LinkSets& link : links_) {
    link.tight_entered.clear();
    link.tight_left.clear();
    link.scarce_left.clear();
  }
  TreeCount trees = 0;
  std::vector<TreeCount> inside(sets_.size(), 0);
  for (Batch& batch : batches) {
    trees += batch.tree.weight;
    batch.entered.assign(sets_.size(), false);
    for (auto rank = batch.members.find_first(); rank != RankSet::npos;
         rank = batch.members.find_next(rank)) {
      for (const int set : sets_of_[Rank(rank)]) {
        if (!batch.entered[set]) inside[set] += batch.tree.weight;
        batch.entered[set] = true;
      }
    }
  }
  for (int index = 0; index < std::ssize(sets_); ++index) {
    Watched& set = sets_[index];
    const TreeCount outside = trees - inside[index];
    set.slack = -outside;
    for (const LinkId link : set.entering) set.slack += room[link];
    set.scarce = set.natural && set.slack < Int128{outside} * (std::ssize(set.ranks) - 1);
    if (set.slack <= 0) tighten(index);
    if (!set.scarce) continue;
    set.room_in = set.slack + outside;
    set.room_out = 0;
    for (const LinkId link : set.leaving) {
      set.room_out += room[link];
      links_[link].scarce_left.push_back(index);
    }
  }
}

// A tree may enter such a set only for the first time, and its path must then end there.
bool CutLedger::bars(const Batch& batch, LinkId link) const {
  const auto has_entered = [&](int set) { return batch.entered[set]; };
  const auto wastes = [&](int set) { return batch.entered[set] && sets_[set].scarce; };
  return std::ranges::any_of(links_[link].tight_entered, has_entered) ||
         !std::ranges::all_of(links_[link].tight_left, has_entered) ||
         (batch.thrifty && std::ranges::any_of(links_[link].entered, wastes));
}

double CutLedger::crowding(LinkId link) const {
  double cost = 0;
  for (const int index : links_[link].entered) {
    const Watched& set = sets_[index];
    if (set.scarce)
      cost +=
          (1 / static_cast<double>(1 + set.room_out)) + (1 / static_cast<double>(1 + set.room_in));
  }
  return cost;
}

// Each set's loss of slack for one tree: the times it is entered, less a first arrival.
const std::vector<std::pair<int, int>>& CutLedger::costs(const Batch& batch, const Path& path,
                                                         Rank child) {
  costs_.clear();
  for (const LinkId link : path) {
    for (const int set : links_[link].entered) {
      if (sets_[set].entries++ == 0) costs_.emplace_back(set, 0);
    }
  }
  for (auto& [index, cost] : costs_) {
    Watched& set = sets_[index];
    const bool arrives = !batch.entered[index] && std::ranges::binary_search(set.ranks, child);
    cost = std::exchange(set.entries, 0) - (arrives ? 1 : 0);
  }
  return costs_;
}

TreeCount CutLedger::allowance(const Batch& batch, const Path& path, Rank child, TreeCount wanted) {
  for (const auto& [set, cost] : costs(batch, path, child)) {
    if (cost == 0) continue;
    if (batch.thrifty && sets_[set].scarce) return 0;
    wanted = std::min(wanted, std::max<TreeCount>(sets_[set].slack, 0) / cost);
  }
  return wanted;
}

void CutLedger::charge(Batch& batch, const Path& path, Rank child) {
  for (const auto& [set, cost] : costs(batch, path, child)) {
    sets_[set].slack -= cost * batch.tree.weight;
    if (cost > 0 && sets_[set].slack == 0) tighten(set);
  }
  for (const LinkId link : path) {
    for (const int set : links_[link].entered) sets_[set].room_in -= batch.tree.weight;
    for (const int set : links_[link].scarce_left) sets_[set].room_out -= batch.tree.weight;
  }
  for (const int set : sets_of_[child]) batch.entered[set] = true;
}

}  // namespace collsim::forests
