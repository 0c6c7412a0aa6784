#include "algorithms/forests/cut_slack.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "topologies/graph/flow_sweep.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::forests {

std::vector<PartialTree> initial_trees(const Problem& problem, TreeCount count) {
  std::vector<PartialTree> partials;
  for (const Rank root : forest_roots(problem)) {
    partials.push_back(
        {{root, count}, RankSet(problem.ranks()).set(root.value), {problem.node(root)}});
  }
  return partials;
}

std::vector<NodeSet> violated_cuts(const Problem& problem, Direction direction,
                                   const TreeCapacities& capacity,
                                   std::span<const PartialTree> partials, int max_ranks) {
  MaxFlow flow(problem.fabric(), opposite(direction));  // from each rank back to the trees
  for (const LinkId link : capacity.ids()) flow.set_capacity(link.value, capacity[link]);
  std::map<RankSet, TreeCount> unfinished;
  for (const PartialTree& partial : partials) {
    if (!partial.members.all()) unfinished[partial.members] += partial.tree.weight;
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
      FlowSweep(flow, source, problem.nodes()).deficient_sets(demand, max_ranks);
  for (NodeSet& set : sets) set.resize(problem.fabric().nodes().size());
  return sets;
}

CutSlackTracker::CutSlackTracker(const Problem& problem, Direction direction)
    : fabric_(&problem.fabric()),
      direction_(direction),
      rank_at_(problem.ranks_by_node()),
      sets_of_(problem.ranks()),
      links_(fabric_->links().size()) {}

void CutSlackTracker::track(const std::vector<NodeId>& ascending) {
  if (!known_.insert(ascending).second) return;
  const auto index = static_cast<int>(sets_.size());
  TrackedCut tracked{{},
                     cut_around(*fabric_, ascending, opposite(direction_)).links,
                     cut_around(*fabric_, ascending, direction_).links};
  for (const NodeId node : ascending) {
    if (rank_at_[node].valid()) tracked.ranks.push_back(rank_at_[node]);
  }
  std::ranges::sort(tracked.ranks);
  for (const Rank rank : tracked.ranks) sets_of_[rank].push_back(index);
  for (const LinkId link : tracked.entering) links_[link].entered.push_back(index);
  sets_.push_back(std::move(tracked));
}

void CutSlackTracker::mark_structural() {
  for (TrackedCut& set : sets_) set.structural = true;
}

void CutSlackTracker::mark_tight(int set) {
  for (const LinkId link : sets_[set].entering) links_[link].tight_entered.push_back(set);
  for (const LinkId link : sets_[set].leaving) links_[link].tight_left.push_back(set);
}

void CutSlackTracker::recompute_slack(const TreeCapacities& capacity,
                                      std::span<PartialTree> partials) {
  for (LinkSets& link : links_) {
    link.tight_entered.clear();
    link.tight_left.clear();
    link.scarce_left.clear();
  }
  TreeCount trees = 0;
  std::vector<TreeCount> inside(sets_.size(), 0);
  for (PartialTree& partial : partials) {
    trees += partial.tree.weight;
    partial.entered.assign(sets_.size(), false);
    for (auto rank = partial.members.find_first(); rank != RankSet::npos;
         rank = partial.members.find_next(rank)) {
      for (const int set : sets_of_[Rank(rank)]) {
        if (!partial.entered[set]) inside[set] += partial.tree.weight;
        partial.entered[set] = true;
      }
    }
  }
  for (int index = 0; index < std::ssize(sets_); ++index) {
    TrackedCut& set = sets_[index];
    const TreeCount outside = trees - inside[index];
    set.slack = -outside;
    for (const LinkId link : set.entering) set.slack += capacity[link];
    set.scarce = set.structural && set.slack < Int128{outside} * (std::ssize(set.ranks) - 1);
    if (set.slack <= 0) mark_tight(index);
    if (!set.scarce) continue;
    set.capacity_in = set.slack + outside;
    set.capacity_out = 0;
    for (const LinkId link : set.leaving) {
      set.capacity_out += capacity[link];
      links_[link].scarce_left.push_back(index);
    }
  }
}

// A tree may enter a tight set only if it has not entered before, and the path must end inside.
bool CutSlackTracker::forbids(const PartialTree& partial, LinkId link) const {
  const auto has_entered = [&](int set) { return partial.entered[set]; };
  const auto reenters = [&](int set) { return partial.entered[set] && sets_[set].scarce; };
  return std::ranges::any_of(links_[link].tight_entered, has_entered) ||
         !std::ranges::all_of(links_[link].tight_left, has_entered) ||
         (partial.avoids_reentry && std::ranges::any_of(links_[link].entered, reenters));
}

double CutSlackTracker::congestion_cost(LinkId link) const {
  double cost = 0;
  for (const int index : links_[link].entered) {
    const TrackedCut& set = sets_[index];
    if (set.scarce)
      cost += (1 / static_cast<double>(1 + set.capacity_out)) +
              (1 / static_cast<double>(1 + set.capacity_in));
  }
  return cost;
}

// Returns pairs of a set and the slack that it loses for each tree that takes `path`: the number of
// times that the path enters the set, less one if the tree arrives there for the first time.
const std::vector<std::pair<int, int>>& CutSlackTracker::slack_costs(const PartialTree& partial,
                                                                     const Path& path, Rank child) {
  slack_costs_.clear();
  for (const LinkId link : path) {
    for (const int set : links_[link].entered) {
      if (sets_[set].entries++ == 0) slack_costs_.emplace_back(set, 0);
    }
  }
  for (auto& [index, cost] : slack_costs_) {
    TrackedCut& set = sets_[index];
    const bool arrives = !partial.entered[index] && std::ranges::binary_search(set.ranks, child);
    cost = std::exchange(set.entries, 0) - (arrives ? 1 : 0);
  }
  return slack_costs_;
}

TreeCount CutSlackTracker::trees_allowed(const PartialTree& partial, const Path& path, Rank child,
                                         TreeCount wanted) {
  for (const auto& [set, cost] : slack_costs(partial, path, child)) {
    if (cost == 0) continue;
    if (partial.avoids_reentry && sets_[set].scarce) return 0;
    wanted = std::min(wanted, std::max<TreeCount>(sets_[set].slack, 0) / cost);
  }
  return wanted;
}

void CutSlackTracker::record_branch(PartialTree& partial, const Path& path, Rank child) {
  for (const auto& [set, cost] : slack_costs(partial, path, child)) {
    sets_[set].slack -= cost * partial.tree.weight;
    if (cost > 0 && sets_[set].slack == 0) mark_tight(set);
  }
  for (const LinkId link : path) {
    for (const int set : links_[link].entered) sets_[set].capacity_in -= partial.tree.weight;
    for (const int set : links_[link].scarce_left) sets_[set].capacity_out -= partial.tree.weight;
  }
  for (const int set : sets_of_[child]) partial.entered[set] = true;
}

}  // namespace collsim::forests
