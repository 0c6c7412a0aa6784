// The bound of broadcast and reduce. The whole buffer must cross every cut between the root and
// another rank, and by Edmonds' branching theorem, trees can fill the narrowest such cut.
#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/host_aligner.hpp"
#include "algorithms/bounds/methods.hpp"

namespace collsim::bounds {

Bound broadcast(const Problem& problem, Direction direction) {
  const Cut cut = HostAligner(problem).aligned(
      narrowest_from(problem.fabric(), direction, problem.node(problem.root()), problem.nodes()));
  return {.algbw = Rate(cut.bandwidth.bits_per_second, 1),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = "the whole buffer must cross there"};
}

}  // namespace collsim::bounds
