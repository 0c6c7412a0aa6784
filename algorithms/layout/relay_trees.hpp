#pragma once

#include <vector>

#include "algorithms/problem.hpp"

namespace collsim {

struct TreeEdge {
  Rank from;
  Rank to;
  Path path{};  ///< empty leaves it to the router
};

/// For each of `members`, a tree that takes its data to the others, parents before children.
/// Where members are wired to each other they relay, so that all the trees together load those
/// links evenly. A member that such links do not reach, one behind a switch say, hangs on the root.
std::vector<std::vector<TreeEdge>> relay_trees(const Problem& problem,
                                               const std::vector<int>& members);

}  // namespace collsim
