// Finds which nodes and cables of a fabric are interchangeable: the orbits of its automorphisms.
#pragma once

#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Two nodes, or two cables, have the same label only if an automorphism maps one to the other. If
/// the search misses an automorphism, they keep different labels.
struct Orbits {
  IdVector<NodeId, int> nodes;
  std::vector<int> cables;  ///< in the order of cables_of
};

/// An automorphism must preserve the nodes' `marks`, which nodes share a host, and every property
/// of nodes and links in the fabric's file except their names.
Orbits find_orbits(const Fabric& fabric, const IdVector<NodeId, int>& marks);

}  // namespace collsim
