// Equal-cost multipath (ECMP): each switch picks a flow's next hop by a hash, whatever the load.
#pragma once

#include <map>

#include "topologies/fabric.hpp"
#include "topologies/graph/path_finder.hpp"

namespace collsim {

/// True if some switch has several next hops on minimum-hop paths to another switch.
bool has_equal_cost_paths(const Fabric& fabric);

class EcmpRouter {
 public:
  EcmpRouter(const Fabric& fabric, int seed) : fabric_(&fabric), seed_(seed), finder_(fabric) {}

  /// Returns `path` with each run of switch-to-switch links rerouted by hashing. Each run keeps its
  /// first and last switch, since hosts choose their own ports. `flow` distinguishes flows between
  /// the same two ends, as a source port would.
  Path route(const Path& path, int flow);

  /// Returns the links from switch `at` that start a minimum-hop path to switch `to`.
  std::vector<LinkId> next_hops(NodeId at, NodeId to);

 private:
  const Fabric* fabric_;
  int seed_;
  PathFinder finder_;
  std::map<NodeId, IdVector<NodeId, double>> hops_to_;
};

}  // namespace collsim
