// Links as users see them: both directions of a duplex link are one cable, with one name.
#pragma once

#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct Cable {
  LinkId link;       ///< the cable's first direction
  int number = 1;    ///< among the cables between the same two nodes, from 1
  int siblings = 1;  ///< the number of cables between those two nodes
};

/// True for the later of the two directions of a duplex link.
bool is_second_direction(const Fabric& fabric, LinkId id);

/// Returns the cables in the order in which the fabric's file lists its links.
std::vector<Cable> cables_of(const Fabric& fabric);

/// Returns, for each link, the index of its cable in cables_of.
IdVector<LinkId, int> cable_positions(const Fabric& fabric);

/// Escapes `name` into a pattern that matches only that name.
std::string literal_pattern(const std::string& name);

/// Returns a pattern that matches only this cable: "A~B", or "A~B#2" for the second of several
/// parallel cables.
std::string cable_pattern(const Fabric& fabric, const Cable& cable);

}  // namespace collsim
