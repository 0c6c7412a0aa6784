#pragma once

#include <boost/dynamic_bitset.hpp>
#include <set>
#include <span>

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
  std::vector<bool> entered{};     ///< for each of the ledger's sets, whether it has a member
  bool thrifty = false;            ///< whether it keeps from entering a scarce set twice
};

/// `count` trees of each root, with no branch yet.
std::vector<Batch> seedlings(const Problem& problem, TreeCount count);

// By Edmonds' theorem, the trees can all be completed exactly if each set of nodes with a rank in
// it has room on its way in for the trees that have not yet entered it. What is left is its slack.

/// Sets of negative slack, found by a max-flow to each rank: none if the trees can be completed.
/// It stops once `most_ranks` have had any.
std::vector<NodeSet> starved_sets(const Problem& problem, Direction direction, const Room& room,
                                  std::span<const Batch> batches, int most_ranks);

/// Keeps the slack of some of those sets up to date as the trees grow.
class CutLedger {
 public:
  struct Watched {
    std::vector<Rank> ranks;  ///< ascending
    std::vector<LinkId> entering{};
    std::vector<LinkId> leaving{};
    TreeCount slack = 0;
    TreeCount room_in = 0;  ///< like the next, kept up only if it is scarce
    TreeCount room_out = 0;
    bool natural = false;  ///< whether it is a part of the fabric, and not an audit's find
    bool scarce = false;   ///< natural, and the trees outside lack room to enter once for each rank
    int entries = 0;       ///< scratch for costs()
  };

  CutLedger(const Problem& problem, Direction direction);

  const std::vector<Watched>& sets() const { return sets_; }
  /// Each takes effect at the next recount.
  void watch(const std::vector<NodeId>& ascending);
  void watch(const NodeSet& set);
  /// Marks all that are watched so far.
  void call_natural();
  void recount(const Room& room, std::span<Batch> batches);

  /// Whether any path over `link` would overdraw a set that has no slack, or be unthrifty.
  bool bars(const Batch& batch, LinkId link) const;
  /// A cost for entering the scarce sets that other trees have used most. A tree that only follows
  /// others finds the ways out taken.
  double crowding(LinkId link) const;
  /// How many of the batch's trees, up to `wanted`, can take `path` to `child`.
  TreeCount allowance(const Batch& batch, const Path& path, Rank child, TreeCount wanted);
  /// They all do. The batch must not have `child` yet.
  void charge(Batch& batch, const Path& path, Rank child);

 private:
  struct LinkSets {
    std::vector<int> entered;
    std::vector<int> tight_entered;
    std::vector<int> tight_left;
    std::vector<int> scarce_left;
  };

  const std::vector<std::pair<int, int>>& costs(const Batch& batch, const Path& path, Rank child);
  void tighten(int set);

  const Fabric* fabric_;
  Direction direction_;
  IdVector<NodeId, Rank> rank_at_;
  std::vector<Watched> sets_;
  std::set<std::vector<NodeId>> known_;
  IdVector<Rank, std::vector<int>> sets_of_;
  IdVector<LinkId, LinkSets> links_;
  std::vector<std::pair<int, int>> costs_;
};

}  // namespace collsim::forests
