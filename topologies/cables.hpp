// Links as users see them: both directions of a duplex link are one cable, with one name.
#pragma once

#include <string>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct Cable {
  LinkId link;       ///< its first direction
  int number = 1;    ///< among the cables between the same two nodes, from 1
  int siblings = 1;  ///< how many those are
};

/// True for the later of the two directions of a duplex link.
bool is_second_direction(const Fabric& fabric, LinkId id);

/// In the order of the links of the fabric's file.
std::vector<Cable> cables_of(const Fabric& fabric);

/// The position in cables_of of each link's cable.
IdVector<LinkId, int> cable_positions(const Fabric& fabric);

/// A pattern that only `name` matches.
std::string literal_pattern(const std::string& name);

/// "A~B", or "A~B#2" for the second of parallel cables: a pattern that only this cable matches.
std::string cable_pattern(const Fabric& fabric, const Cable& cable);

}  // namespace collsim
