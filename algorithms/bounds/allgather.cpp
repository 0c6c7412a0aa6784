// A set S of nodes that leaves out a rank must send out the shard of each rank in it, so
// algbw <= N B(S) / |ranks in S|. The method is from Zhao et al., "ForestColl", with Newton's
// iteration on whole numbers in place of its bisection.
#include <algorithm>
#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"
#include "base/error.hpp"
#include "topologies/graph/flow_sweep.hpp"

namespace collsim::bounds {
namespace {

Rate shard_rate(const Problem& problem, const Cut& cut) {
  return {Int128{cut.bandwidth.bits_per_second} * problem.ranks(), ranks_inside(problem, cut)};
}

/// Every rank can send its shard at rate x when, with a source joined to each rank at capacity x,
/// N x can flow to each rank. Where it cannot, the minimum cut is a tighter S, which gives a new x.
/// The flows are run the other way, from each rank to the source.
class ShardFlow {
 public:
  ShardFlow(const Problem& problem, Direction direction)
      : problem_(problem),
        fabric_(problem.fabric()),
        direction_(direction),
        flow_(fabric_, opposite(direction)),
        source_(flow_.add_node()),
        sweep_(flow_, source_, problem.nodes()) {
    for (const Link& link : fabric_.links())
      unit_ = std::gcd(unit_, link.bandwidth.bits_per_second);
    for (const NodeId node : problem.nodes()) flow_.add_arc(node, source_, 0);

    NodeSet starved(fabric_.nodes().size(), false);
    starved[std::ranges::min(problem.nodes(), {}, [&](NodeId node) {
      return fabric_.bandwidth_at(node, opposite(direction));
    })] = true;
    demand_ = cut_off(std::move(starved));
    // If no cut is narrower than that rank's, none that has more ranks behind it can bind.
    only_single_ranks_bind_ = narrowest_split(fabric_, problem.nodes()).bandwidth == cut_.bandwidth;
    if (only_single_ranks_bind_) return;
    // The rate only falls, so a rank that has been served stays served.
    demand_ = sweep_.lower_until_met(demand_, [&](NodeId node, MaxFlow::Amount) {
      weakest_rank_binds_ = false;
      return cut_off(flow_.side({&node, 1}, Direction::forward));
    });
  }

  /// Of the cuts that bind: that around the weakest rank, or else the smallest around the first
  /// rank that is behind any. So it does not depend on the order in which ranks were served.
  Cut cut() {
    if (weakest_rank_binds_) return cut_;
    NodeSet behind(fabric_.nodes().size(), false);
    for (const std::vector<NodeId>& set : tight_sets()) {
      for (const NodeId node : set) behind[node] = true;
    }
    const NodeId first =
        *std::ranges::find_if(problem_.nodes(), [&](NodeId node) { return behind[node]; });
    serve(first);
    NodeSet inside = flow_.side({&first, 1}, Direction::forward);
    inside.flip();
    return cut_around(fabric_, inside, direction_);
  }

  Rate rate() const { return shard_rate(problem_, cut_); }

  /// The smallest set around each rank whose way in is full, if it lacks another rank; but a rank
  /// that is in the set of another may be passed over, as may one that is alone in its own. Each
  /// has its rank first.
  std::vector<std::vector<NodeId>> tight_sets() {
    if (only_single_ranks_bind_) return {};
    const NodeId one = problem_.nodes().front();
    std::vector<std::vector<NodeId>> sets = sweep_.tight_sets(demand_, one);
    NodeSet settled(flow_.nodes(), false);
    for (const std::vector<NodeId>& set : sets) {
      for (const NodeId node : set) settled[node] = true;
    }
    // The sets that have that one rank in them can all be read from its flow.
    serve(one);
    const IdVector<NodeId, Rank> rank_at = problem_.ranks_by_node();
    for (const NodeId rank : problem_.nodes()) {
      if (settled[rank]) continue;
      const std::array ends{rank, one};
      std::vector<NodeId> set =
          flow_.listed_side(std::span(ends).first(rank == one ? 1 : 2), Direction::forward);
      const bool has_all = std::ranges::count_if(set, [&](NodeId node) {
                             return rank_at[node].valid();
                           }) == problem_.ranks();
      if (has_all && rank == one) break;
      for (const NodeId node : has_all ? flow_.listed_side({&rank, 1}, Direction::backward) : set)
        settled[node] = true;
      if (!has_all) sets.push_back(std::move(set));
    }
    return sets;
  }

 private:
  void serve(NodeId rank) {
    flow_.clear_drains();
    flow_.add_drain(source_);
    flow_.solve(rank, source_, demand_);
  }

  // With x = B(S) / |ranks in S|, all capacities are multiplied by the denominator. Returns N x.
  MaxFlow::Amount cut_off(NodeSet outside) {
    outside.flip();
    cut_ = cut_around(fabric_, outside, direction_);
    const Int128 shards = ranks_inside(problem_, cut_);
    const MaxFlow::Amount supply = cut_.bandwidth.bits_per_second / unit_;
    if (supply > MaxFlow::unlimited / problem_.ranks()) {
      throw InputError("the bandwidths have too many digits for exact arithmetic; round them");
    }
    const MaxFlow::Amount demand = supply * problem_.ranks();
    for (const LinkId link : fabric_.links().ids()) {
      const Int128 capacity = fabric_.link(link).bandwidth.bits_per_second / unit_ * shards;
      flow_.set_capacity(
          link.value, static_cast<MaxFlow::Amount>(std::min<Int128>(capacity, Int128{demand} + 1)));
    }
    for (int rank = 0; rank < problem_.ranks(); ++rank)
      flow_.set_capacity(fabric_.links().count() + rank, supply);
    return demand;
  }

  const Problem& problem_;
  const Fabric& fabric_;
  Direction direction_;
  MaxFlow flow_;
  NodeId source_;
  FlowSweep sweep_;
  MaxFlow::Amount demand_ = 0;
  std::int64_t unit_ = 0;
  Cut cut_;
  bool weakest_rank_binds_ = true;
  bool only_single_ranks_bind_ = false;
};

}  // namespace

Bound allgather(const Problem& problem, Direction direction) {
  const Cut cut = snapped_to_hosts(problem, ShardFlow(problem, direction).cut());
  return {.algbw = shard_rate(problem, cut),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = fmt::format("{} of the {} shards must cross there", ranks_inside(problem, cut),
                                problem.ranks())};
}

AllgatherPattern allgather_pattern(const Problem& problem, Direction direction) {
  ShardFlow flow(problem, direction);
  boost::disjoint_sets_with_storage<> joined(problem.ranks());
  const IdVector<NodeId, Rank> rank_at = problem.ranks_by_node();
  for (const std::vector<NodeId>& set : flow.tight_sets()) {
    for (const NodeId node : set) {
      if (rank_at[node].valid()) joined.union_set(rank_at[set.front()].value, rank_at[node].value);
    }
  }
  std::vector<int> labels(problem.ranks());
  for (int rank = 0; rank < problem.ranks(); ++rank) labels[rank] = joined.find_set(rank);
  return {flow.rate(), parts_by_label(labels)};
}

}  // namespace collsim::bounds
