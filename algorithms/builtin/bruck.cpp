// Bruck, Ho, Kipnis, Upfal and Weathersby, "Efficient algorithms for all-to-all communications in
// multiport message-passing systems", 1997. It takes R = ceil(log2 N) rounds for any N, with one
// message a rank in each. Messages gather their chunks from where they lie, so nothing is rotated.
//
// On a star (N ranks, size M, bandwidth B, latency a, one slice):
//   allgather, reducescatter   R a + (N-1) M/(N B)
//   allreduce                  twice that
//   alltoall                   R a + (the 1 bits in all numbers below N) M/(N B)
#include <algorithm>
#include <bit>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan.hpp"
#include "algorithms/size_limits.hpp"

namespace collsim {
namespace {

/// A rank holds the `distance` shards up to its own, and passes on those still missed.
Spans shards_to_pass(const Shape& shape, int rank, int distance) {
  Spans shards;
  for (int back = std::min(distance, shape.ranks - distance) - 1; back >= 0; --back) {
    shards.push_back({shape.wrap(rank - back).value});
  }
  return shards;
}

/// A block travels `distance` in this round if that bit is set in the whole of its journey.
Spans blocks_to_pass(const Shape& shape, int rank, int distance) {
  Spans blocks;
  for (int journey = distance; journey < shape.ranks; ++journey) {
    if ((journey & distance) == 0) continue;
    const int source = rank - (journey % distance);
    blocks.push_back(alltoall_chunk(shape, shape.wrap(source), shape.wrap(source + journey)));
  }
  return blocks;
}

Schedule build_bruck(const Problem& problem, const Settings& /*settings*/) {
  const Shape& shape = problem.shape();
  require_room_for_shards(shape.ranks);
  if (shape.collective == Collective::alltoall) {
    std::int64_t hops = 0;
    for (int journey = 1; journey < shape.ranks; ++journey)
      hops += std::popcount(static_cast<unsigned>(journey));
    require_fit(shape.ranks, hops * shape.ranks, most_chunk_moves, "chunk moves");
  }
  const auto to_pass = shape.collective == Collective::alltoall ? blocks_to_pass : shards_to_pass;
  Plan plan = Plan::sharded(shape);
  for (int round = 0, distance = 1; distance < shape.ranks; ++round, distance *= 2) {
    const StreamId stream = plan.stream({.round = round, .in_turn = true});
    for (int rank = 0; rank < shape.ranks; ++rank) {
      plan.move(stream, Rank(rank), shape.wrap(rank + distance), to_pass(shape, rank, distance));
    }
  }
  return build_schedule(problem, plan);
}

}  // namespace

Algorithm bruck_algorithm() {
  using enum Collective;
  return {"bruck",
          "log N rounds for any N, to the ranks 1, 2, 4, ... ahead",
          {allreduce, allgather, reducescatter, alltoall},
          {},
          build_bruck};
}

}  // namespace collsim
