// The whole buffer must cross every cut between the root and another rank, and by Edmonds'
// branching theorem trees can fill the narrowest of them.
#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"

namespace collsim::bounds {

Bound broadcast(const Problem& problem, Direction direction) {
  const Cut cut = snapped_to_hosts(
      problem,
      narrowest_from(problem.fabric(), direction, problem.node(problem.root()), problem.nodes()));
  return {.algbw = Rate(cut.bandwidth.bits_per_second, 1),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = "the whole buffer must cross there"};
}

}  // namespace collsim::bounds
