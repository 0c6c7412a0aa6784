#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"
#include "topologies/graph/max_flow.hpp"

namespace collsim {

/// A set of nodes, and the links that leave it or, backward, that enter it.
struct Cut {
  std::vector<NodeId> nodes;
  Direction direction = Direction::forward;
  std::vector<LinkId> links;
  Bandwidth bandwidth;
};

Cut cut_around(const Fabric& fabric, const NodeSet& inside, Direction direction);
/// The same, at a cost that goes by the nodes inside.
Cut cut_around(const Fabric& fabric, std::vector<NodeId> inside, Direction direction);

/// Whether each node has equal bandwidth in and out, so that each cut has too.
bool is_balanced(const Fabric& fabric);

/// Finds narrowest cuts between sets of nodes, for many queries on one fabric.
class CutFinder {
 public:
  CutFinder(const Fabric& fabric, Direction direction)
      : fabric_(&fabric), direction_(direction), flow_(fabric, direction) {}

  /// Returns the minimum cut between `inside` and `outside` that has the fewest nodes inside.
  Cut cut(std::span<const NodeId> inside, std::span<const NodeId> outside);
  /// The narrowest of the cuts between each of the `pairs`, of which there must be one. The first
  /// as narrow as `floor` ends the search.
  Cut narrowest(std::span<const std::pair<NodeId, NodeId>> pairs, Bandwidth floor = {});

 private:
  const Fabric* fabric_;
  Direction direction_;
  MaxFlow flow_;
};

/// Finds the narrowest cut between some of a list of terminals and all the rest, at a cost that
/// goes by the few.
class Isolator {
 public:
  Isolator(const Fabric& fabric, Direction direction, std::vector<NodeId> terminals);

  /// `part` is some positions in the list, but not all. No more than `limit` is returned.
  Bandwidth width(std::span<const int> part, MaxFlow::Amount limit = MaxFlow::unlimited);
  /// A cut of that bandwidth, with as few nodes inside as can be.
  Cut cut(std::span<const int> part);

 private:
  const Fabric* fabric_;
  Direction direction_;
  std::vector<NodeId> terminals_;
  MaxFlow flow_;
  std::vector<NodeId> inside_;
  std::vector<bool> is_inside_;
};

/// The narrowest cut between `root` and another of `gpus`: the first such GPU's, with as few nodes
/// inside as can be.
Cut narrowest_from(const Fabric& fabric, Direction direction, NodeId root,
                   std::span<const NodeId> gpus);

/// The narrowest cut that leaves some of two or more `gpus` on each side.
Cut narrowest_split(const Fabric& fabric, std::span<const NodeId> gpus);

}  // namespace collsim
