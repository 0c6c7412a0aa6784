// A cut of a fabric. min_cut.hpp finds them.
#pragma once

#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// A set of nodes, and the links that leave it or, backward, that enter it.
struct Cut {
  std::vector<NodeId> nodes;
  Direction direction = Direction::forward;
  std::vector<LinkId> links;
  Bandwidth bandwidth;
};

}  // namespace collsim
