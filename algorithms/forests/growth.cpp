#include "algorithms/forests/growth.hpp"

#include <algorithm>
#include <utility>

namespace collsim::forests {
namespace {

bool spans(const PartialTree& partial) {
  return partial.tree.branches.size() + 1 == partial.members.size();
}

bool is_dead_end(const PartialTree& partial) {
  return !spans(partial) && partial.frontier.empty() && partial.next_frontier.empty();
}

}  // namespace

bool GrowthState::complete() const {
  return std::ranges::all_of(partials, spans);
}

bool GrowthState::stuck() const {
  return std::ranges::any_of(partials, is_dead_end);
}

TreeGrower::TreeGrower(const Problem& problem, Direction direction, CutSlackTracker& tracker,
                       GrowthMode mode, GrowthState start)
    : state(std::move(start)),
      problem_(problem),
      fabric_(problem.fabric()),
      direction_(direction),
      tracker_(tracker),
      mode_(mode),
      avoids_congestion_(mode != GrowthMode::single_branch && is_rooted(problem.collective())),
      finder_(fabric_),
      rank_at_(problem.ranks_by_node()),
      uses_(fabric_.links().size()) {
  tracker.recompute_slack(state.capacity, state.partials);
  for (PartialTree& partial : state.partials) partial.tree.branches.reserve(problem.ranks() - 1);
}

void TreeGrower::grow_round(TreeCount max_shapes) {
  bool grew = false;
  for (std::size_t i = 0; i < state.partials.size(); ++i) {
    if (std::ssize(state.partials) > max_shapes) return;
    PartialTree& partial = state.partials[i];
    if (partial.frontier.empty() || spans(partial)) continue;
    if (take_turn(i)) {
      grew = true;
    } else if (!partial.avoids_reentry || !partial.next_frontier.empty()) {
      partial.frontier.clear();  // capacity and slack only shrink, so a retry would fail
    } else {                     // retry from every member, now allowing re-entry
      partial.avoids_reentry = false;
      partial.frontier = {problem_.node(partial.tree.root)};
      for (const Branch& branch : partial.tree.branches)
        partial.frontier.push_back(problem_.node(branch.child));
      grew = true;
    }
  }
  state.max_uses = grew ? std::min(2 * state.max_uses, problem_.ranks()) : 1;
  if (grew) return;
  for (PartialTree& partial : state.partials)
    partial.frontier = std::exchange(partial.next_frontier, {});
  ++state.depth;
}

bool TreeGrower::can_use(const PartialTree& partial, LinkId link) const {
  const Rank next = rank_at_[fabric_.far_end(link, direction_)];
  return state.capacity[link] > 0 && !(next.valid() && partial.members[next.value]) &&
         !tracker_.forbids(partial, link);
}

TreeCount TreeGrower::capacity_on(const Path& path, TreeCount wanted) const {
  for (const LinkId link : path) wanted = std::min(wanted, state.capacity[link]);
  return wanted;
}

TreeCount TreeGrower::trees_that_fit(const PartialTree& partial, const Path& path) {
  return tracker_.trees_allowed(partial, path, child_of(path),
                                capacity_on(path, partial.tree.weight));
}

// Searches depth first for any path that fits. This is needed when the cheapest path enters one set
// twice, which is rare, and which no rule on single links can prevent.
bool TreeGrower::find_any_path(const PartialTree& partial, NodeId from, Path& path, int& budget) {
  for (const LinkId link : fabric_.links_at(from, direction_)) {
    const NodeId next = fabric_.far_end(link, direction_);
    const auto leads_there = [&](LinkId taken) {
      return fabric_.far_end(taken, direction_) == next;
    };
    if (--budget < 0 || !can_use(partial, link) || std::ranges::any_of(path, leads_there)) continue;
    path.push_back(link);
    if (rank_at_[next].valid() ? trees_that_fit(partial, path) > 0
                               : find_any_path(partial, next, path, budget))
      return true;
    path.pop_back();
  }
  return false;
}

void TreeGrower::add_branch(std::size_t index, Path path, TreeCount count) {
  if (count < state.partials[index].tree.weight) {
    state.partials.push_back(state.partials[index]);
    state.partials.back().tree.weight -= count;
    state.partials.back().tree.branches.reserve(problem_.ranks() - 1);
  }
  PartialTree& partial = state.partials[index];
  const Rank parent = rank_at_[fabric_.far_end(path.front(), opposite(direction_))];
  const Rank child = child_of(path);
  partial.tree.weight = count;
  tracker_.record_branch(partial, path, child);
  for (const LinkId link : path) state.capacity[link] -= count;
  partial.members.set(child.value);
  partial.next_frontier.push_back(problem_.node(child));
  if (direction_ == Direction::backward) std::ranges::reverse(path);
  partial.tree.branches.push_back({parent, child, std::move(path)});
}

bool TreeGrower::add_any_branch(std::size_t index) {
  const PartialTree& partial = state.partials[index];
  Path path;
  int budget = 1'000'000;
  if (partial.avoids_reentry || std::ranges::none_of(partial.frontier, [&](NodeId from) {
        return find_any_path(partial, from, path, budget);
      })) {
    return false;
  }
  add_branch(index, path, trees_that_fit(partial, path));
  return true;
}

// Records the use of `path`, or returns false if the tree has had its share of a link. Many trees
// may want a link out of a switch with several exits. Each tree gets that link once in the first
// turn of a level, and twice as often in each later turn.
bool TreeGrower::take_fair_share(const Path& path) {
  const auto used_up = [&](LinkId link) {
    const NodeId from = fabric_.far_end(link, opposite(direction_));
    return uses_[link].turn == turn_ && uses_[link].count >= state.max_uses &&
           !rank_at_[from].valid() && fabric_.links_at(from, direction_).size() > 2;
  };
  if (std::ranges::any_of(path, used_up)) return false;
  for (const LinkId link : path)
    uses_[link] = {turn_, uses_[link].turn == turn_ ? uses_[link].count + 1 : 1};
  return true;
}

// Returns true if the tree grew. Ranks are offered in order of the spare capacity on the way to
// them. Once a branch is added the search is out of date, so each path is checked, and a full link
// ends the turn. The tree is passed by index because a split may reallocate the vector.
bool TreeGrower::take_turn(std::size_t index) {
  // A turn ends if it searches fewer links than this for each branch.
  constexpr std::uint64_t links_per_branch = 8;
  const std::uint64_t start = finder_.work();
  std::uint64_t taken = 0;
  bool offered = false;
  ++turn_;
  const auto extend = [&](double cost, LinkId link) {
    const bool relays = cost > 0 && rank_at_[fabric_.far_end(link, opposite(direction_))].valid();
    if (relays || !can_use(state.partials[index], link)) return PathFinder::barred;
    return cost + (1 / static_cast<double>(state.capacity[link])) +
           (avoids_congestion_ ? tracker_.congestion_cost(link) : 0);
  };
  const auto ends_turn = [&](NodeId node) {
    const PartialTree& partial = state.partials[index];
    if (!rank_at_[node].valid() || partial.members[rank_at_[node].value]) return false;
    offered = true;
    Path path = finder_.path_to(node);
    const TreeCount count = trees_that_fit(partial, path);
    if (count == 0) return mode_ == GrowthMode::single_branch || capacity_on(path, 1) == 0;
    if (mode_ != GrowthMode::single_branch && !take_fair_share(path)) return false;
    add_branch(index, std::move(path), count);
    return mode_ == GrowthMode::single_branch ||
           ++taken * links_per_branch > finder_.work() - start;
  };
  const std::size_t before = state.partials[index].next_frontier.size();
  finder_.search(state.partials[index].frontier, direction_, extend, ends_turn);
  return state.partials[index].next_frontier.size() > before || (offered && add_any_branch(index));
}

}  // namespace collsim::forests
