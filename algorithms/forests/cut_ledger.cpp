#include "algorithms/forests/cut_ledger.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "topologies/min_cut.hpp"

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
                                  std::span<const Batch> batches, bool first_only) {
  MaxFlow flow(problem.fabric(), direction);
  for (const LinkId link : room.ids()) flow.set_capacity(link.value, room[link]);
  std::map<RankSet, TreeCount> unfinished;
  for (const Batch& batch : batches) {
    if (!batch.members.all()) unfinished[batch.members] += batch.tree.weight;
  }
  const NodeId source = flow.add_node();
  TreeCount demand = 0;
  for (const auto& [members, weight] : unfinished) {
    const NodeId hub = flow.add_node();
    flow.add_arc(source, hub, weight);
    demand += weight;
    for (auto rank = members.find_first(); rank != RankSet::npos; rank = members.find_next(rank)) {
      flow.add_arc(hub, problem.node(Rank(rank)), weight);
    }
  }

  std::vector<NodeSet> sets;
  for (const NodeId sink : problem.nodes()) {
    if (flow.solve(source, sink, demand) == demand) continue;
    // The smallest such set and the largest.
    sets.push_back(flow.side({&sink, 1}, Direction::backward));
    sets.push_back(flow.side({&source, 1}, Direction::forward));
    sets.back().flip();
    if (first_only) break;
  }
  for (NodeSet& set : sets) set.resize(problem.fabric().nodes().size());
  return sets;
}

CutLedger::CutLedger(const Problem& problem, Direction direction)
    : problem_(&problem), direction_(direction), links_(problem.fabric().links().size()) {}

void CutLedger::watch(const NodeSet& set) {
  if (!known_.insert(set).second) return;
  Watched watched{RankSet(problem_->ranks()),
                  cut_around(problem_->fabric(), set, opposite(direction_)).links,
                  cut_around(problem_->fabric(), set, direction_).links};
  for (const Rank rank : problem_->nodes().ids())
    watched.ranks[rank.value] = set[problem_->node(rank)];
  for (const LinkId link : watched.entering)
    links_[link].entered.push_back(static_cast<int>(sets_.size()));
  sets_.push_back(std::move(watched));
}

void CutLedger::tighten(int set) {
  for (const LinkId link : sets_[set].entering) links_[link].tight_entered.push_back(set);
  for (const LinkId link : sets_[set].leaving) links_[link].tight_left.push_back(set);
}

void CutLedger::recount(const Room& room, std::span<const Batch> batches) {
  for (LinkSets& link : links_) {
    link.tight_entered.clear();
    link.tight_left.clear();
  }
  for (int index = 0; index < std::ssize(sets_); ++index) {
    Watched& set = sets_[index];
    set.slack = 0;
    for (const LinkId link : set.entering) set.slack += room[link];
    for (const Batch& batch : batches) {
      if (!batch.members.intersects(set.ranks)) set.slack -= batch.tree.weight;
    }
    if (set.slack <= 0) tighten(index);
  }
}

// A tree may enter such a set only for the first time, and its path must then end there.
bool CutLedger::bars(const Batch& batch, LinkId link) const {
  const auto has_entered = [&](int set) { return batch.members.intersects(sets_[set].ranks); };
  return std::ranges::any_of(links_[link].tight_entered, has_entered) ||
         !std::ranges::all_of(links_[link].tight_left, has_entered);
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
    const bool arrives = set.ranks[child.value] && !batch.members.intersects(set.ranks);
    cost = std::exchange(set.entries, 0) - (arrives ? 1 : 0);
  }
  return costs_;
}

TreeCount CutLedger::allowance(const Batch& batch, const Path& path, Rank child, TreeCount wanted) {
  for (const auto& [set, cost] : costs(batch, path, child)) {
    if (cost > 0) wanted = std::min(wanted, std::max<TreeCount>(sets_[set].slack, 0) / cost);
  }
  return wanted;
}

void CutLedger::charge(const Batch& batch, const Path& path, Rank child, TreeCount count) {
  for (const auto& [set, cost] : costs(batch, path, child)) {
    sets_[set].slack -= cost * count;
    if (cost > 0 && sets_[set].slack == 0) tighten(set);
  }
}

}  // namespace collsim::forests
