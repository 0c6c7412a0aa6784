// Checks Edmonds' condition while trees grow. The trees can all be completed if and only if each
// set of nodes that contains a rank has enough incoming capacity for the trees that have not yet
// entered it. The capacity left over is the set's slack.
#pragma once

#include <boost/dynamic_bitset.hpp>
#include <set>
#include <span>

#include "algorithms/forests/forest.hpp"

namespace collsim::forests {

using RankSet = boost::dynamic_bitset<>;
/// The number of trees that each link can still carry.
using TreeCapacities = IdVector<LinkId, TreeCount>;

/// `tree.weight` unfinished trees that have the same branches so far.
struct PartialTree {
  Tree tree;
  RankSet members;
  std::vector<NodeId> frontier{};       ///< the members at the depth that is being extended
  std::vector<NodeId> next_frontier{};  ///< the children that the frontier has gained so far
  std::vector<bool> entered{};          ///< for each tracked cut, true if a member is inside
  bool avoids_reentry = false;          ///< if true, the tree does not enter a scarce set twice
};

/// Returns `count` trees for each root, with no branches yet.
std::vector<PartialTree> initial_trees(const Problem& problem, TreeCount count);

/// Returns node sets of negative slack, found by a max-flow to each rank; none if the trees can be
/// completed. Stops after `max_ranks` ranks have yielded such sets.
std::vector<NodeSet> violated_cuts(const Problem& problem, Direction direction,
                                   const TreeCapacities& capacity,
                                   std::span<const PartialTree> partials, int max_ranks);

/// Keeps the slack of chosen cuts up to date as the trees grow, so that a branch that would make a
/// slack negative can be rejected without a max-flow.
class CutSlackTracker {
 public:
  /// A set of nodes, and the links across its boundary.
  struct TrackedCut {
    std::vector<Rank> ranks;  ///< ascending
    std::vector<LinkId> entering{};
    std::vector<LinkId> leaving{};
    TreeCount slack = 0;
    TreeCount capacity_in = 0;  ///< kept up to date only for a scarce set, as is capacity_out
    TreeCount capacity_out = 0;
    /// True if the set comes from the fabric's structure, and not from violated_cuts.
    bool structural = false;
    /// True if the set is structural, and too narrow for each tree outside to enter it once for
    /// each rank inside.
    bool scarce = false;
    int entries = 0;  ///< scratch for slack_costs()
  };

  CutSlackTracker(const Problem& problem, Direction direction);

  const std::vector<TrackedCut>& sets() const { return sets_; }
  /// Starts to track the cut around these nodes, from the next call of recompute_slack.
  void track(const std::vector<NodeId>& ascending);
  /// Marks all the cuts tracked so far as structural.
  void mark_structural();
  void recompute_slack(const TreeCapacities& capacity, std::span<PartialTree> partials);

  /// True if every path over `link` would make a tight cut's slack negative, or would break the
  /// tree's rule against entering a scarce set twice.
  bool forbids(const PartialTree& partial, LinkId link) const;
  /// Returns a penalty for entering the scarce sets that other trees have used most. Without it, a
  /// tree that follows the others finds the outgoing links full.
  double congestion_cost(LinkId link) const;
  /// Returns how many of the trees of `partial`, up to `wanted`, can take `path` to `child`.
  TreeCount trees_allowed(const PartialTree& partial, const Path& path, Rank child,
                          TreeCount wanted);
  /// Updates the slacks for all the trees of `partial` taking `path`. `child` must not be a member
  /// yet.
  void record_branch(PartialTree& partial, const Path& path, Rank child);

 private:
  /// The indices of the tracked cuts that one link crosses. A cut is tight if it has no slack.
  struct LinkSets {
    std::vector<int> entered;
    std::vector<int> tight_entered;
    std::vector<int> tight_left;
    std::vector<int> scarce_left;
  };

  const std::vector<std::pair<int, int>>& slack_costs(const PartialTree& partial, const Path& path,
                                                      Rank child);
  void mark_tight(int set);

  const Fabric* fabric_;
  Direction direction_;
  IdVector<NodeId, Rank> rank_at_;
  std::vector<TrackedCut> sets_;
  std::set<std::vector<NodeId>> known_;
  IdVector<Rank, std::vector<int>> sets_of_;
  IdVector<LinkId, LinkSets> links_;
  std::vector<std::pair<int, int>> slack_costs_;
};

}  // namespace collsim::forests
