#include "algorithms/forests/growth.hpp"

#include <algorithm>

#include <utility>

namespace collsim::forests {
namespace {

bool spans(const Batch& batch) {
  return batch.tree.branches.size() + 1 == batch.members.size();
}

bool withered(const Batch& batch) {
  return !spans(batch) && batch.frontier.empty() && batch.fresh.empty();
}

}  // namespace

bool Grove::complete() const {
  return std::ranges::all_of(batches, spans);
}

bool Grove::stuck() const {
  return std::ranges::any_of(batches, withered);
}

Growth::Growth(const Problem& problem, Direction direction, CutLedger& ledger, Pace pace,
               Grove start)
    : grove(std::move(start)),
      problem_(problem),
      fabric_(problem.fabric()),
      direction_(direction),
      ledger_(ledger),
      pace_(pace),
      steers_(pace != Pace::branch && is_rooted(problem.collective())),
      finder_(fabric_),
      rank_at_(problem.ranks_by_node()),
      uses_(fabric_.links().size()) {
  ledger.recount(grove.room, grove.batches);
  for (Batch& batch : grove.batches) batch.tree.branches.reserve(problem.ranks() - 1);
}

void Growth::round(TreeCount most_shapes) {
  bool grew = false;
  for (std::size_t i = 0; i < grove.batches.size(); ++i) {
    if (std::ssize(grove.batches) > most_shapes) return;
    Batch& batch = grove.batches[i];
    if (batch.frontier.empty() || spans(batch)) continue;
    if (take_turn(i)) {
      grew = true;
    } else if (!batch.thrifty || !batch.fresh.empty()) {
      batch.frontier.clear();  // room and slack only shrink, so that is final
    } else {                   // thrift leads no further, so all its members try again without
      batch.thrifty = false;
      batch.frontier = {problem_.node(batch.tree.root)};
      for (const Branch& branch : batch.tree.branches)
        batch.frontier.push_back(problem_.node(branch.child));
      grew = true;
    }
  }
  grove.most_uses = grew ? std::min(2 * grove.most_uses, problem_.ranks()) : 1;
  if (grew) return;
  for (Batch& batch : grove.batches) batch.frontier = std::exchange(batch.fresh, {});
  ++grove.depth;
}

bool Growth::open(const Batch& batch, LinkId link) const {
  const Rank next = rank_at_[fabric_.far_end(link, direction_)];
  return grove.room[link] > 0 && !(next.valid() && batch.members[next.value]) &&
         !ledger_.bars(batch, link);
}

TreeCount Growth::room_on(const Path& path, TreeCount wanted) const {
  for (const LinkId link : path) wanted = std::min(wanted, grove.room[link]);
  return wanted;
}

TreeCount Growth::fit(const Batch& batch, const Path& path) {
  return ledger_.allowance(batch, path, end_of(path), room_on(path, batch.tree.weight));
}

// For the rare path that enters one set twice, which no rule on single links can bar.
bool Growth::any_that_fits(const Batch& batch, NodeId from, Path& path, int& budget) {
  for (const LinkId link : fabric_.links_at(from, direction_)) {
    const NodeId next = fabric_.far_end(link, direction_);
    const auto leads_there = [&](LinkId taken) {
      return fabric_.far_end(taken, direction_) == next;
    };
    if (--budget < 0 || !open(batch, link) || std::ranges::any_of(path, leads_there)) continue;
    path.push_back(link);
    if (rank_at_[next].valid() ? fit(batch, path) > 0 : any_that_fits(batch, next, path, budget))
      return true;
    path.pop_back();
  }
  return false;
}

void Growth::take(std::size_t index, Path path, TreeCount count) {
  if (count < grove.batches[index].tree.weight) {
    grove.batches.push_back(grove.batches[index]);
    grove.batches.back().tree.weight -= count;
    grove.batches.back().tree.branches.reserve(problem_.ranks() - 1);
  }
  Batch& batch = grove.batches[index];
  const Rank parent = rank_at_[fabric_.far_end(path.front(), opposite(direction_))];
  const Rank child = end_of(path);
  batch.tree.weight = count;
  ledger_.charge(batch, path, child);
  for (const LinkId link : path) grove.room[link] -= count;
  batch.members.set(child.value);
  batch.fresh.push_back(problem_.node(child));
  if (direction_ == Direction::backward) std::ranges::reverse(path);
  batch.tree.branches.push_back({parent, child, std::move(path)});
}

bool Growth::take_any(std::size_t index) {
  const Batch& batch = grove.batches[index];
  Path path;
  int budget = 1'000'000;
  if (batch.thrifty || std::ranges::none_of(batch.frontier, [&](NodeId from) {
        return any_that_fits(batch, from, path, budget);
      })) {
    return false;
  }
  take(index, path, fit(batch, path));
  return true;
}

// A link out of a switch that has a choice may be wanted by many trees. Each gets it once in the
// first turn of a level, and twice as often in each turn after.
bool Growth::share_out(const Path& path) {
  const auto used_up = [&](LinkId link) {
    const NodeId from = fabric_.far_end(link, opposite(direction_));
    return uses_[link].turn == turn_ && uses_[link].count >= grove.most_uses &&
           !rank_at_[from].valid() && fabric_.links_at(from, direction_).size() > 2;
  };
  if (std::ranges::any_of(path, used_up)) return false;
  for (const LinkId link : path)
    uses_[link] = {turn_, uses_[link].turn == turn_ ? uses_[link].count + 1 : 1};
  return true;
}

// Ranks are offered in the order of the room to spare on the way to them. After the first is taken
// the search is out of date, so each path is checked, and a link found full ends the turn. The
// batch is named by its index, as a split may move it.
bool Growth::take_turn(std::size_t index) {
  constexpr std::uint64_t links_a_branch = 8;  // the search that each must pay for
  const std::uint64_t start = finder_.work();
  std::uint64_t taken = 0;
  bool offered = false;
  ++turn_;
  const auto extend = [&](double cost, LinkId link) {
    const bool relays = cost > 0 && rank_at_[fabric_.far_end(link, opposite(direction_))].valid();
    if (relays || !open(grove.batches[index], link)) return PathFinder::barred;
    return cost + (1 / static_cast<double>(grove.room[link])) +
           (steers_ ? ledger_.crowding(link) : 0);
  };
  const auto ends_turn = [&](NodeId node) {
    const Batch& batch = grove.batches[index];
    if (!rank_at_[node].valid() || batch.members[rank_at_[node].value]) return false;
    offered = true;
    Path path = finder_.path_to(node);
    const TreeCount count = fit(batch, path);
    if (count == 0) return pace_ == Pace::branch || room_on(path, 1) == 0;
    if (pace_ != Pace::branch && !share_out(path)) return false;
    take(index, std::move(path), count);
    return pace_ == Pace::branch || ++taken * links_a_branch > finder_.work() - start;
  };
  const std::size_t before = grove.batches[index].fresh.size();
  finder_.search(grove.batches[index].frontier, direction_, extend, ends_turn);
  return grove.batches[index].fresh.size() > before || (offered && take_any(index));
}

}  // namespace collsim::forests
