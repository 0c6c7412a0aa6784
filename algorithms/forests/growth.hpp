// Grows all trees together, a level at a time and in turns, so that no tree takes the links that
// another needs to stay shallow. A branch is a whole path through the switches.
#pragma once

#include <cstdint>

#include "algorithms/forests/cut_slack.hpp"
#include "topologies/graph/path_finder.hpp"

namespace collsim::forests {

/// How many branches a partial tree gains in one turn.
enum class GrowthMode : std::uint8_t {
  single_branch,  ///< the branch with the most spare capacity; each costs a search
  batch,          ///< many branches from one search
  /// Like `batch`, but a tree enters no scarce set twice, which leaves the slack to trees that need
  /// it. This mode does not count levels, so it cannot take a height limit.
  batch_without_reentry,
};

struct GrowthState {
  TreeCapacities capacity;
  std::vector<PartialTree> partials;
  int depth = 1;     ///< depth of the ranks that are being added
  int max_uses = 1;  ///< how often one batch of branches may use a shared link

  /// True if every tree spans the ranks.
  bool complete() const;
  /// True if some unfinished tree has no rank left to grow from.
  bool stuck() const;
};

class TreeGrower {
 public:
  TreeGrower(const Problem& problem, Direction direction, CutSlackTracker& tracker, GrowthMode mode,
             GrowthState start);

  /// Gives each partial tree a turn, and moves to the next level if none grows. Stops early once
  /// there are more than `max_shapes` partial trees.
  void grow_round(TreeCount max_shapes);

  GrowthState state;

 private:
  /// How often a link was used in the latest turn that used it.
  struct LinkUses {
    std::int64_t turn = 0;
    int count = 0;
  };

  Rank child_of(const Path& path) const {
    return rank_at_[fabric_.far_end(path.back(), direction_)];
  }
  bool can_use(const PartialTree& partial, LinkId link) const;
  TreeCount capacity_on(const Path& path, TreeCount wanted) const;
  TreeCount trees_that_fit(const PartialTree& partial, const Path& path);
  bool find_any_path(const PartialTree& partial, NodeId from, Path& path, int& budget);
  void add_branch(std::size_t index, Path path, TreeCount count);
  bool add_any_branch(std::size_t index);
  bool take_fair_share(const Path& path);
  bool take_turn(std::size_t index);

  const Problem& problem_;
  const Fabric& fabric_;
  Direction direction_;
  CutSlackTracker& tracker_;
  GrowthMode mode_;
  bool avoids_congestion_;  // for a single root, whose trees would otherwise all go the same way
  PathFinder finder_;
  IdVector<NodeId, Rank> rank_at_;
  IdVector<LinkId, LinkUses> uses_;
  std::int64_t turn_ = 0;
};

}  // namespace collsim::forests
