// The bound of alltoall, alltoallv and sendrecv. Give each link any length. A block must travel at
// least the distance between its ranks, and the links offer their bandwidth times their length, so
//   time >= (sum of bytes x distance) / (sum of bandwidth x length).
// A cut is the special case of lengths 0 and 1. The LP's dual gives the best lengths.
#include <cmath>

#include "algorithms/bounds/concurrent_flow.hpp"
#include "algorithms/bounds/distances.hpp"
#include "algorithms/bounds/link_lengths.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/bounds/pair_cuts.hpp"

namespace collsim::bounds {
namespace {

/// True if lengths of 1 could give a limit below `rate`. Wide links usually rule that out.
bool hops_may_bind(const Problem& problem, const Rate& rate) {
  constexpr std::size_t most_work = 50'000'000;
  if (problem.collective() != Collective::alltoall)
    return problem.ranks() * problem.fabric().links().size() <= most_work;
  Int128 offered = 0;
  for (const Link& link : problem.fabric().links()) offered += link.bandwidth.bits_per_second;
  return Rate(offered * problem.ranks(), max_total_hops(problem)) < rate;
}

}  // namespace

Bound alltoall(const Problem& problem) {
  Bound best = narrowest_pair_cut(problem);
  if (!best.algbw) return best;
  Rate limit = *best.algbw;
  const auto try_lengths = [&](IdVector<LinkId, double> lengths) {
    const WholeLengths whole(problem.fabric(), std::move(lengths));
    const Int128 needed = whole.offered > 0 ? total_distance(problem, whole.lengths) : 0;
    if (needed == 0) return;
    const Rate rate(whole.offered * PairDemands(problem.shape()).size(), needed);
    if (rate.bytes_per_second() >= limit.bytes_per_second() * (1 - solver_tolerance)) return;
    limit = rate;
    best =
        whole.bound(problem.fabric(), rate,
                    "data needs several of these hops to arrive, and each hop uses up bandwidth");
  };
  const auto confirms = [&](double algbw) {
    return std::abs((algbw / limit.bytes_per_second()) - 1) <= solver_tolerance;
  };
  if (const std::optional<double> algbw = symmetric_algbw(problem); algbw && confirms(*algbw))
    return best;
  const std::optional<ConcurrentFlow> flow = solve_concurrent_flow(problem);
  if (flow) {
    try_lengths(flow->prices);
  } else if (hops_may_bind(problem, limit)) {
    try_lengths(IdVector<LinkId, double>(problem.fabric().links().size(), 1.0));
  }
  best.exact = flow && confirms(flow->algbw);
  return best;
}

}  // namespace collsim::bounds
