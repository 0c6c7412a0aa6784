// The whole buffer must cross every cut between the root and another rank, and by Edmonds'
// branching theorem trees can fill the narrowest of them.
#include "algorithms/bounds/cut_words.hpp"
#include "algorithms/bounds/methods.hpp"

namespace collsim::bounds {

Bound broadcast(const Problem& problem, Direction direction) {
  const NodeId root = problem.node(problem.root());
  std::vector<std::pair<NodeId, NodeId>> pairs;
  for (const NodeId node : problem.nodes()) {
    if (node != root) pairs.emplace_back(root, node);
  }
  const Cut cut =
      snapped_to_hosts(problem, CutFinder(problem.fabric(), direction).narrowest(pairs));
  return {.algbw = Rate(cut.bandwidth.bits_per_second, 1),
          .cut = cut,
          .description = describe_cut(problem, cut),
          .reason = "the whole buffer must cross there"};
}

}  // namespace collsim::bounds
