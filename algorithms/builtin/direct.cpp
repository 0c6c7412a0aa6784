// Direct, or all-pairs: each shard goes straight to each rank that needs it. Rank r sends to r+1,
// r+2, ..., so no receiver is crowded. Allreduce is the two-shot kind; broadcast scatters the
// shards and then allgathers them, and reduce is the reverse of broadcast.
//
// On a star (N ranks, size M, bandwidth B, latency a, one slice):
//   allgather, reducescatter, alltoall   a + (N-1) M/(N B)
//   allreduce                            twice that
//   broadcast, reduce (N > 2)            2 a + (2N-3) M/((N-1) B)
#include <algorithm>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan.hpp"
#include "algorithms/size_limits.hpp"

namespace collsim {
namespace {

// The root keeps no shard, since it would have to send that shard N-1 times.
Plan scatter_and_gather(const Shape& shape, int window) {
  const int others = shape.ranks - 1;
  const auto other = [&](int i) { return shape.wrap(shape.root.value + 1 + (i % others)); };
  Plan plan(std::max(others, 1));
  const StreamId scatter = plan.stream({.sends_at_once = window});
  for (int i = 0; i < others; ++i) plan.move(scatter, shape.root, other(i), {{i}});
  const StreamId gather = plan.stream({.sends_at_once = window});
  for (int distance = 1; distance < others; ++distance) {
    for (int i = 0; i < others; ++i) plan.move(gather, other(i), other(i + distance), {{i}});
  }
  return plan;
}

Plan all_pairs(const Shape& shape, int window) {
  Plan plan = Plan::sharded(shape);
  const StreamId stream = plan.stream({.round = 0, .sends_at_once = window});
  for (int distance = 1; distance < shape.ranks; ++distance) {
    for (Rank from(0); from.value < shape.ranks; ++from.value) {
      const Rank to = shape.wrap(from.value + distance);
      const bool is_alltoall = shape.collective == Collective::alltoall;
      plan.move(stream, from, to,
                {is_alltoall ? alltoall_chunk(shape, from, to) : Span{from.value}});
    }
  }
  return plan;
}

Schedule build_direct(const Problem& problem, const Settings& settings) {
  const Shape& shape = problem.shape();
  require_pair_messages_fit(shape.ranks);
  const int asked = settings.at("window");
  const int window = asked == automatic ? std::max(shape.ranks - 1, 1) : asked;
  Schedule schedule =
      build_schedule(problem, is_rooted(shape.collective) ? scatter_and_gather(shape, window)
                                                          : all_pairs(shape, window));
  schedule.choices["window"] = window;
  return schedule;
}

}  // namespace

Algorithm direct_algorithm() {
  return {"direct",
          "every rank sends straight to every other",
          {all_collectives.begin(), all_collectives.end()},
          {{"window", automatic, 1, 65'536, "peers that a rank sends to at once; auto is all"}},
          build_direct};
}

}  // namespace collsim
