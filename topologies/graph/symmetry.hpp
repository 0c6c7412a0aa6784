#pragma once

#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Two nodes, or two cables, have the same label only if a symmetry of the fabric takes one to the
/// other. A symmetry that the search misses leaves them with different labels.
struct Orbits {
  IdVector<NodeId, int> nodes;
  std::vector<int> cables;  ///< in the order of cables_of
};

/// A symmetry keeps the `marks` of nodes, which of them share a host, and all that the fabric's
/// file says of nodes and links but their names.
Orbits find_orbits(const Fabric& fabric, const IdVector<NodeId, int>& marks);

}  // namespace collsim
