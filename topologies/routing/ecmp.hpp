// Equal-cost multipath: each switch sends a flow on by a hash, whatever the load.
#pragma once

#include <map>

#include "topologies/fabric.hpp"
#include "topologies/graph/path_finder.hpp"

namespace collsim {

/// Whether some switch has several next hops that are equally few switches from another.
bool has_equal_cost_paths(const Fabric& fabric);

class EcmpRouter {
 public:
  EcmpRouter(const Fabric& fabric, int seed) : fabric_(&fabric), seed_(seed), finder_(fabric) {}

  /// `path`, with each of its runs through switches laid again by hashing. It enters and leaves
  /// them where it did, since hosts choose their own ports. `flow` tells apart the flows between
  /// the same two ends, as a source port would.
  Path route(const Path& path, int flow);

  /// The links from switch `at` that start a path of the fewest switches to switch `to`.
  std::vector<LinkId> next_hops(NodeId at, NodeId to);

 private:
  const Fabric* fabric_;
  int seed_;
  PathFinder finder_;
  std::map<NodeId, IdVector<NodeId, double>> hops_to_;
};

}  // namespace collsim
