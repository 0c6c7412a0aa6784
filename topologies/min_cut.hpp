#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"
#include "topologies/max_flow.hpp"

namespace collsim {

/// A set of nodes, and the links that leave it or, backward, that enter it.
struct Cut {
  std::vector<NodeId> nodes;
  Direction direction = Direction::forward;
  std::vector<LinkId> links;
  Bandwidth bandwidth;
};

Cut cut_around(const Fabric& fabric, const NodeSet& inside, Direction direction);

/// Finds narrowest cuts between sets of nodes, for many queries on one fabric.
class CutFinder {
 public:
  CutFinder(const Fabric& fabric, Direction direction)
      : fabric_(&fabric), direction_(direction), flow_(fabric, direction) {}

  /// The least bandwidth that parts `inside` from `outside`.
  Bandwidth width(std::span<const NodeId> inside, std::span<const NodeId> outside);
  /// A cut of that bandwidth, with as few nodes inside as can be.
  Cut cut(std::span<const NodeId> inside, std::span<const NodeId> outside);
  /// The narrowest of the cuts between each of the `pairs`, of which there must be one.
  Cut narrowest(std::span<const std::pair<NodeId, NodeId>> pairs);

 private:
  const Fabric* fabric_;
  Direction direction_;
  MaxFlow flow_;
};

/// The narrowest cut that leaves some of two or more `gpus` on each side.
Cut narrowest_split(const Fabric& fabric, std::span<const NodeId> gpus);

}  // namespace collsim
