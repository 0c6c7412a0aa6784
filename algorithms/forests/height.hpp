// Finds how low a forest can be, and balances its links' loads under a height limit.
#pragma once

#include "algorithms/forests/forest.hpp"

namespace collsim {

/// Returns the least height at which every tree can span the ranks with no path through a rank.
int least_height(const Problem& whole);

/// Moves subtrees to other parents, one at a time and within `max_height`, to relieve the busiest
/// links. With `relay`, paths may pass through ranks, and the ranks that a tree lacks are added.
void move_subtrees(const Problem& problem, Forest& forest, int max_height, bool relay);

/// Moves subtrees in both phases of an allreduce, which overlap and so share the links.
/// `max_height` must be least_height or more. Large forests are left unchanged.
void balance_phases(const Problem& problem, std::vector<Forest>& phases, int max_height);

}  // namespace collsim
