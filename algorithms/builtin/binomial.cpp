// Binomial tree, after msccl-tools' allreduce example. It reduces onto the root at distances 1, 2,
// 4, ..., and broadcasts at the same distances in reverse, one send at a time. With two trees, half
// the data takes the mirror image, which in an allreduce is rooted at the rank before the root.
// Instances repeat it all over parallel channels.
//
// On a star (N a power of two, size M, bandwidth B, latency a, one slice):
//   broadcast, reduce      log2(N) (a + M/B)
//   allreduce              twice that
//   allreduce, two trees   2 log2(N) (a + M/(2 B)), or several percent more if a is just below
//                          M/(2 B): the trees then drift out of step, and meet at some receivers
#include <bit>

#include "algorithms/algorithm.hpp"
#include "algorithms/plan.hpp"

namespace collsim {
namespace {

Schedule build_binomial(const Problem& problem, const Settings& settings) {
  const Shape& shape = problem.shape();
  const int trees = settings.at("trees");
  const int mirror_root = shape.root.value - (is_rooted(shape.collective) ? 0 : 1);
  const auto farthest = static_cast<int>(std::bit_ceil(static_cast<unsigned>(shape.ranks)) / 2);

  Plan plan(trees * settings.at("instances"));
  for (int chunk = 0; chunk < plan.chunks_per_block(); ++chunk) {
    const bool mirrored = chunk % trees == 1;
    const auto rank_at = [&](int position) {
      return shape.wrap(mirrored ? mirror_root - position : shape.root.value + position);
    };
    const StreamId stream = plan.stream({.sends_at_once = 1});
    for (int distance = farthest; distance >= 1; distance /= 2) {
      for (int parent = 0; parent + distance < shape.ranks; parent += 2 * distance) {
        plan.move(stream, rank_at(parent), rank_at(parent + distance), {{chunk}});
      }
    }
  }
  return build_schedule(problem, plan);
}

}  // namespace

Algorithm binomial_algorithm() {
  using enum Collective;
  return {"binomial",
          "a binomial tree, or two mirrored ones",
          {allreduce, broadcast, reduce},
          {{"trees", 1, 1, 2, "1, or 2 for half the data on the mirror image"},
           {"instances", 1, 1, 128, "parallel copies, each with its share of the data"}},
          build_binomial};
}

}  // namespace collsim
