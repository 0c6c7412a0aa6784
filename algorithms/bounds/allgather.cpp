// A set S of nodes that leaves out a rank must send out the shard of each rank in it, so
// algbw <= N B(S) / |ranks in S|. The method is from Zhao et al., "ForestColl", with Newton's
// iteration on whole numbers in place of its bisection.
#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"
#include "topologies/error.hpp"

namespace collsim::bounds {
namespace {

/// Every rank can send its shard at rate x when, with a source joined to each rank at capacity x,
/// N x can flow to each rank. Where it cannot, the minimum cut is a tighter S, which gives a new x.
class ShardFlow {
 public:
  ShardFlow(const Problem& problem, Direction direction)
      : problem_(problem),
        fabric_(problem.fabric()),
        direction_(direction),
        flow_(fabric_, direction),
        source_(flow_.add_node()) {
    for (const Link& link : fabric_.links())
      unit_ = std::gcd(unit_, link.bandwidth.bits_per_second);
    for (const NodeId node : problem.nodes()) flow_.add_arc(source_, node, 0);

    NodeSet starved(fabric_.nodes().size(), false);
    starved[std::ranges::min(problem.nodes(), {}, [&](NodeId node) {
      return fabric_.bandwidth_at(node, opposite(direction));
    })] = true;
    cut_off(std::move(starved));
    // The rate only falls, so a rank that has been served stays served.
    for (const NodeId node : problem.nodes()) {
      while (flow_.solve(source_, node, demand_) < demand_) cut_off(behind(node));
    }
  }

  const Cut& cut() const { return cut_; }

  /// The fewest nodes around `node` whose way in is full, or all that reach it if there are none.
  NodeSet tight_around(NodeId node) {
    flow_.solve(source_, node, demand_);
    return behind(node);
  }

 private:
  NodeSet behind(NodeId node) const { return flow_.side({&node, 1}, Direction::backward); }

  // With x = B(S) / |ranks in S|, all capacities are multiplied by the denominator.
  void cut_off(NodeSet outside) {
    outside.flip();
    cut_ = cut_around(fabric_, outside, direction_);
    const Int128 shards = ranks_inside(problem_, cut_);
    const MaxFlow::Amount supply = cut_.bandwidth.bits_per_second / unit_;
    if (supply > MaxFlow::unlimited / problem_.ranks()) {
      throw InputError("the bandwidths have too many digits for exact arithmetic; round them");
    }
    demand_ = supply * problem_.ranks();
    for (const LinkId link : fabric_.links().ids()) {
      const Int128 capacity = fabric_.link(link).bandwidth.bits_per_second / unit_ * shards;
      flow_.set_capacity(link.value,
                         static_cast<MaxFlow::Amount>(std::min<Int128>(capacity, demand_ + 1)));
    }
    for (int rank = 0; rank < problem_.ranks(); ++rank)
      flow_.set_capacity(fabric_.links().count() + rank, supply);
  }

  const Problem& problem_;
  const Fabric& fabric_;
  Direction direction_;
  MaxFlow flow_;
  NodeId source_;
  std::int64_t unit_ = 0;
  MaxFlow::Amount demand_ = 0;
  Cut cut_;
};

}  // namespace

Bound allgather(const Problem& problem, Direction direction) {
  const Cut cut = snapped_to_hosts(problem, ShardFlow(problem, direction).cut());
  const int shards = ranks_inside(problem, cut);
  return {.algbw = Rate(Int128{cut.bandwidth.bits_per_second} * problem.ranks(), shards),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = fmt::format("{} of the {} shards must cross there", shards, problem.ranks())};
}

Parts allgather_pattern(const Problem& problem, Direction direction) {
  ShardFlow flow(problem, direction);
  boost::disjoint_sets_with_storage<> joined(problem.ranks());
  for (const Rank rank : problem.nodes().ids()) {
    const NodeSet tight = flow.tight_around(problem.node(rank));
    if (std::ranges::all_of(problem.nodes(), [&](NodeId node) { return tight[node]; })) continue;
    for (const Rank other : problem.nodes().ids()) {
      if (tight[problem.node(other)]) joined.union_set(rank.value, other.value);
    }
  }
  std::vector<int> labels(problem.ranks());
  for (int rank = 0; rank < problem.ranks(); ++rank) labels[rank] = joined.find_set(rank);
  return parts_by_label(labels);
}

}  // namespace collsim::bounds
