// The bound of allgather and reducescatter. A set S of nodes that leaves out a rank must send out
// the shard of each rank in S, so algbw <= N B(S) / |ranks in S|. The method is from Zhao et al.,
// "ForestColl", with Newton's iteration on integers in place of bisection.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/host_aligner.hpp"
#include "algorithms/bounds/methods.hpp"
#include "base/error.hpp"
#include "topologies/graph/flow_sweep.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {
namespace {

Rate shard_rate(const Problem& problem, const Cut& cut) {
  return {Int128{cut.bandwidth.bits_per_second} * problem.ranks(), ranks_inside(problem, cut)};
}

/// Finds the tightest cut. Join a source to each rank at capacity x. Every rank can send its shard
/// at rate x if N x can flow to each rank. If not, the minimum cut is a tighter S, which gives a
/// new x. The flows are run in reverse, from each rank to the source.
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

    NodeSet weakest(fabric_.nodes().size(), false);
    weakest[std::ranges::min(problem.nodes(), {}, [&](NodeId node) {
      return fabric_.bandwidth_at(node, opposite(direction));
    })] = true;
    demand_ = set_cut(std::move(weakest));
    // If no cut is narrower than the weakest rank's, no cut with more ranks behind it is tight.
    only_single_ranks_bind_ = narrowest_split(fabric_, problem.nodes()).bandwidth == cut_.bandwidth;
    if (only_single_ranks_bind_) return;
    // The rate only falls, so a rank that has received its demand need not be checked again.
    demand_ = sweep_.lower_until_feasible(demand_, [&](NodeId node, MaxFlow::Amount) {
      weakest_rank_binds_ = false;
      return set_cut(flow_.side({&node, 1}, Direction::forward));
    });
  }

  /// Returns one of the tight cuts: the cut around the weakest rank, or else the smallest around
  /// the first rank that is behind any. So the result does not depend on the order of the flows.
  Cut cut() {
    if (weakest_rank_binds_) return cut_;
    NodeSet behind(fabric_.nodes().size(), false);
    for (const std::vector<NodeId>& set : tight_sets()) {
      for (const NodeId node : set) behind[node] = true;
    }
    const NodeId first =
        *std::ranges::find_if(problem_.nodes(), [&](NodeId node) { return behind[node]; });
    solve_flow_to(first);
    NodeSet inside = flow_.side({&first, 1}, Direction::forward);
    inside.flip();
    return cut_around(fabric_, inside, direction_);
  }

  Rate rate() const { return shard_rate(problem_, cut_); }

  /// Returns, for each rank, the smallest set around it whose incoming links are saturated, unless
  /// that set has every rank. A rank may be skipped if it is in another rank's set, or alone in its
  /// own. Each set starts with its rank.
  std::vector<std::vector<NodeId>> tight_sets() {
    if (only_single_ranks_bind_) return {};
    const NodeId one = problem_.nodes().front();
    std::vector<std::vector<NodeId>> sets = sweep_.tight_sets(demand_, one);
    NodeSet covered(flow_.nodes(), false);
    for (const std::vector<NodeId>& set : sets) {
      for (const NodeId node : set) covered[node] = true;
    }
    // All the sets that contain `one` can be read from the flow to `one`.
    solve_flow_to(one);
    const IdVector<NodeId, Rank> rank_at = problem_.ranks_by_node();
    for (const NodeId rank : problem_.nodes()) {
      if (covered[rank]) continue;
      const std::array ends{rank, one};
      std::vector<NodeId> set =
          flow_.side_as_list(std::span(ends).first(rank == one ? 1 : 2), Direction::forward);
      const bool has_all = std::ranges::count_if(set, [&](NodeId node) {
                             return rank_at[node].valid();
                           }) == problem_.ranks();
      if (has_all && rank == one) break;
      for (const NodeId node : has_all ? flow_.side_as_list({&rank, 1}, Direction::backward) : set)
        covered[node] = true;
      if (!has_all) sets.push_back(std::move(set));
    }
    return sets;
  }

 private:
  void solve_flow_to(NodeId rank) {
    flow_.clear_implicit_sinks();
    flow_.add_implicit_sink(source_);
    flow_.solve(rank, source_, demand_);
  }

  // Makes the complement of `outside` the current cut S, and sets x = B(S) / |ranks in S|. All
  // capacities are multiplied by that denominator to keep them integers. Returns N x.
  MaxFlow::Amount set_cut(NodeSet outside) {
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
  const Cut cut = HostAligner(problem).aligned(ShardFlow(problem, direction).cut());
  return {.algbw = shard_rate(problem, cut),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = fmt::format("{}/{} of the buffer must cross there", ranks_inside(problem, cut),
                                problem.ranks())};
}

AllgatherPartition allgather_partition(const Problem& problem, Direction direction) {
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
