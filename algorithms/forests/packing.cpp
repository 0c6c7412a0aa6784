// All trees grow together, a level at a time and a branch each in turn, so that none takes the
// links that another needs to stay shallow. A branch is a whole path through the switches.
//
// ForestColl splits the switches off first, and runs a max-flow for each edge to be sure that the
// trees can still be completed. Here a ledger of a few cuts stands in for that, and max-flows only
// audit it now and then. If an audit finds a starved set, the ledger takes it in, and growth
// resumes from the last state that passed. From such a state some branch always fits, by the
// splitting-off theorem of Bang-Jensen, Frank and Jackson, so the method is exact.
#include "algorithms/forests/packing.hpp"

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "algorithms/bounds/methods.hpp"
#include "topologies/clusters.hpp"
#include "topologies/min_cut.hpp"
#include "topologies/path_finder.hpp"

namespace collsim::forests {
namespace {

struct State {
  Room room;
  std::vector<Batch> batches;
  int depth = 1;  ///< of the ranks that are being added

  bool complete() const {
    return std::ranges::all_of(batches, [](const Batch& batch) { return batch.members.all(); });
  }
  bool stuck() const {
    return std::ranges::any_of(batches, [](const Batch& batch) {
      return !batch.members.all() && batch.frontier.empty() && batch.fresh.empty();
    });
  }
};

class Growth {
 public:
  Growth(const Problem& problem, Direction direction, CutLedger& ledger, State start)
      : state(std::move(start)),
        fabric_(problem.fabric()),
        direction_(direction),
        ledger_(ledger),
        finder_(fabric_),
        rank_at_(problem.ranks_by_node()) {
    ledger.recount(state.room, state.batches);
  }

  /// Offers each batch one branch. When none takes one, the level is done.
  void round() {
    bool grew = false;
    for (std::size_t i = 0; i < state.batches.size(); ++i) grew = extend(i) || grew;
    if (grew) return;
    for (Batch& batch : state.batches) batch.frontier = std::exchange(batch.fresh, {});
    ++state.depth;
  }

  State state;

 private:
  Rank end_of(const Path& path) const { return rank_at_[fabric_.far_end(path.back(), direction_)]; }

  bool open(const Batch& batch, LinkId link) const {
    const Rank next = rank_at_[fabric_.far_end(link, direction_)];
    return state.room[link] > 0 && !(next.valid() && batch.members[next.value]) &&
           !ledger_.bars(batch, link);
  }

  TreeCount fit(const Batch& batch, const Path& path) {
    TreeCount count = batch.tree.weight;
    for (const LinkId link : path) count = std::min(count, state.room[link]);
    return ledger_.allowance(batch, path, end_of(path), count);
  }

  /// The path with the most room to spare, from the frontier to a new rank.
  Path roomiest(const Batch& batch) {
    const NodeId found = finder_.search(
        batch.frontier, direction_,
        [&](double cost, LinkId link) {
          return open(batch, link) ? cost + (1 / static_cast<double>(state.room[link]))
                                   : PathFinder::barred;
        },
        [&](NodeId node) {
          return rank_at_[node].valid() && !batch.members[rank_at_[node].value];
        });
    return found.valid() ? finder_.path_to(found) : Path();
  }

  /// For the rare path that enters one set twice, which no rule on single links can bar.
  bool any_that_fits(const Batch& batch, NodeId from, Path& path, int& budget) {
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

  Path choose(const Batch& batch) {
    if (batch.frontier.empty() || batch.members.all()) return {};
    Path path = roomiest(batch);
    if (path.empty() || fit(batch, path) > 0) return path;
    path.clear();
    int budget = 1'000'000;
    for (const NodeId from : batch.frontier) {
      if (any_that_fits(batch, from, path, budget)) break;
    }
    return path;
  }

  bool extend(std::size_t index) {
    Path path = choose(state.batches[index]);
    if (path.empty()) {
      state.batches[index].frontier.clear();  // room and slack only shrink, so that is final
      return false;
    }
    const TreeCount count = fit(state.batches[index], path);
    if (count < state.batches[index].tree.weight) {
      state.batches.push_back(state.batches[index]);
      state.batches.back().tree.weight -= count;
    }
    Batch& batch = state.batches[index];
    const Rank parent = rank_at_[fabric_.far_end(path.front(), opposite(direction_))];
    const Rank child = end_of(path);
    ledger_.charge(batch, path, child, count);
    for (const LinkId link : path) state.room[link] -= count;
    batch.tree.weight = count;
    batch.members.set(child.value);
    batch.fresh.push_back(fabric_.far_end(path.back(), direction_));
    if (direction_ == Direction::backward) std::ranges::reverse(path);
    batch.tree.branches.push_back({parent, child, std::move(path)});
    return true;
  }

  const Fabric& fabric_;
  Direction direction_;
  CutLedger& ledger_;
  PathFinder finder_;
  IdVector<NodeId, Rank> rank_at_;
};

}  // namespace

// The cuts that bind most often are around the islands of wide links, so those are watched at once.
TreePacker::TreePacker(const Problem& problem, Direction direction)
    : problem_(&problem), direction_(direction), ledger_(problem, direction) {
  MaxFlow flow(problem.fabric(), direction);
  std::vector<Parts> partitions = parts_by_width(problem.fabric(), problem.nodes());
  partitions.push_back(parts_by_neighbours(problem.fabric(), problem.nodes()));
  std::set<std::vector<int>> parts;
  for (const Parts& partition : partitions) {
    if (partition.size() > 1) parts.insert(partition.begin(), partition.end());
  }
  for (const std::vector<int>& part : parts) {
    struct {
      std::vector<NodeId> inside, outside;
    } sides;
    for (const Rank rank : problem.nodes().ids())
      (std::ranges::binary_search(part, rank.value) ? sides.inside : sides.outside)
          .push_back(problem.node(rank));
    flow.solve(sides.outside, sides.inside);
    ledger_.watch(flow.side(sides.inside, Direction::backward));
    NodeSet largest = flow.side(sides.outside, Direction::forward);
    largest.flip();
    ledger_.watch(largest);
  }
}

std::optional<std::vector<Batch>> TreePacker::pack(TreeCount trees_per_root, const Room& room,
                                                   int max_height, unsigned order) {
  State sound{room, seedlings(*problem_, trees_per_root)};
  if (!starved_sets(*problem_, direction_, room, sound.batches, true).empty()) return std::nullopt;
  if (sound.batches.size() == 1) {  // as one batch, a lone root's trees would all take one chain
    const Batch whole = sound.batches.front();
    const TreeCount parts = std::min<TreeCount>(trees_per_root, problem_->ranks() - 1);
    sound.batches.assign(parts, whole);
    for (TreeCount i = 0; i < parts; ++i)
      sound.batches[i].tree.weight = (trees_per_root + i) / parts;
  }
  std::mt19937 random(order);
  for (std::size_t i = 1; order > 0 && i < sound.batches.size(); ++i) {
    std::swap(sound.batches[i], sound.batches[random() % (i + 1)]);
  }
  for (std::int64_t between_audits = any_height;;) {
    Growth growth(*problem_, direction_, ledger_, sound);
    State& state = growth.state;
    std::int64_t rounds = 0;
    for (; rounds < between_audits && !state.stuck(); ++rounds) {
      if (state.complete() || state.depth > max_height) return std::move(state.batches);
      growth.round();
    }
    const std::vector<NodeSet> starved =
        starved_sets(*problem_, direction_, state.room, state.batches);
    if (starved.empty()) {
      if (state.stuck()) return std::nullopt;
      sound = std::move(state);
      between_audits *= 2;
    } else {
      for (const NodeSet& set : starved) ledger_.watch(set);
      between_audits = std::max<std::int64_t>(1, rounds / 2);
    }
  }
}

}  // namespace collsim::forests
