// Finds cuts of a fabric, and minimum cuts. "Narrowest" means of least bandwidth.
#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"
#include "topologies/graph/cut.hpp"
#include "topologies/graph/max_flow.hpp"

namespace collsim {

/// Returns the cut around the nodes `inside`.
Cut cut_around(const Fabric& fabric, const NodeSet& inside, Direction direction);
/// Returns the cut around a list of nodes, in time that depends only on those nodes.
Cut cut_around(const Fabric& fabric, std::vector<NodeId> inside, Direction direction);

/// True if each node has equal bandwidth in and out, in which case every cut has too.
bool is_balanced(const Fabric& fabric);

/// Finds minimum cuts between sets of nodes, for many queries on one fabric.
class CutFinder {
 public:
  CutFinder(const Fabric& fabric, Direction direction)
      : fabric_(&fabric), direction_(direction), flow_(fabric, direction) {}

  /// Returns the minimum cut between `inside` and `outside` that has the fewest nodes inside.
  Cut cut(std::span<const NodeId> inside, std::span<const NodeId> outside);
  /// Returns the narrowest of the minimum cuts of `pairs`, which must not be empty. Stops at the
  /// first cut no wider than `floor`.
  Cut narrowest(std::span<const std::pair<NodeId, NodeId>> pairs, Bandwidth floor = {});

 private:
  const Fabric* fabric_;
  Direction direction_;
  MaxFlow flow_;
};

/// Finds isolating cuts: minimum cuts between a few terminals and all the other terminals. A
/// query's cost depends on the few, and not on the whole list.
class IsolatingCutFinder {
 public:
  IsolatingCutFinder(const Fabric& fabric, Direction direction, std::vector<NodeId> terminals);

  /// Returns the bandwidth of the cut that isolates `part`, or `limit` if that is less. `part`
  /// holds some, but not all, positions in the list of terminals.
  Bandwidth width(std::span<const int> part, MaxFlow::Amount limit = MaxFlow::unlimited);
  /// Returns the minimum cut that isolates `part` and has the fewest nodes inside.
  Cut cut(std::span<const int> part);

 private:
  const Fabric* fabric_;
  Direction direction_;
  std::vector<NodeId> terminals_;
  MaxFlow flow_;
  std::vector<NodeId> inside_;
  std::vector<bool> is_inside_;
};

/// Returns the narrowest cut between `root` and any other of `gpus`. Ties go to the first such GPU,
/// and then to the cut with the fewest nodes inside.
Cut narrowest_from(const Fabric& fabric, Direction direction, NodeId root,
                   std::span<const NodeId> gpus);

/// Returns the narrowest cut with some of `gpus` on each side. `gpus` must hold two or more.
Cut narrowest_split(const Fabric& fabric, std::span<const NodeId> gpus);

}  // namespace collsim
