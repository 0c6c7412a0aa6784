#pragma once

#include <boost/dynamic_bitset.hpp>
#include <span>
#include <unordered_set>

#include "algorithms/forests/forest.hpp"

namespace collsim::forests {

using RankSet = boost::dynamic_bitset<>;
/// The trees that each link still has room for.
using Room = IdVector<LinkId, TreeCount>;

/// Trees that have grown alike so far.
struct Batch {
  Tree tree;
  RankSet members;
  std::vector<NodeId> frontier{};  ///< the members at the depth that is being grown from
  std::vector<NodeId> fresh{};     ///< their children so far
};

/// `count` trees of each root, with no branch yet.
std::vector<Batch> seedlings(const Problem& problem, TreeCount count);

// By Edmonds' theorem, the trees can all be completed exactly if each set of nodes with a rank in
// it has room on its way in for the trees that have not yet entered it. What is left is its slack.

/// Sets of negative slack, found by a max-flow to each rank: none if the trees can be completed.
/// With `first_only`, it stops at the first rank that has any.
std::vector<NodeSet> starved_sets(const Problem& problem, Direction direction, const Room& room,
                                  std::span<const Batch> batches, bool first_only = false);

/// Keeps the slack of some of those sets up to date as the trees grow.
class CutLedger {
 public:
  CutLedger(const Problem& problem, Direction direction);

  /// Takes effect at the next recount.
  void watch(const NodeSet& set);
  void recount(const Room& room, std::span<const Batch> batches);

  /// Whether any path over `link` would overdraw a set that has no slack.
  bool bars(const Batch& batch, LinkId link) const;
  /// How many of the batch's trees, up to `wanted`, can take `path` to `child`.
  TreeCount allowance(const Batch& batch, const Path& path, Rank child, TreeCount wanted);
  /// `count` of them do. The batch must not have `child` yet.
  void charge(const Batch& batch, const Path& path, Rank child, TreeCount count);

 private:
  struct Watched {
    RankSet ranks;
    std::vector<LinkId> entering{};
    std::vector<LinkId> leaving{};
    TreeCount slack = 0;
    int entries = 0;  ///< scratch for costs()
  };
  struct LinkSets {
    std::vector<int> entered;
    std::vector<int> tight_entered;
    std::vector<int> tight_left;
  };

  const std::vector<std::pair<int, int>>& costs(const Batch& batch, const Path& path, Rank child);
  void tighten(int set);

  const Problem* problem_;
  Direction direction_;
  std::vector<Watched> sets_;
  std::unordered_set<std::vector<bool>> known_;
  IdVector<LinkId, LinkSets> links_;
  std::vector<std::pair<int, int>> costs_;
};

}  // namespace collsim::forests
