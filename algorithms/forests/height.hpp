#pragma once

#include "algorithms/forests/forest.hpp"

namespace collsim {

/// The least height at which every tree can span the ranks with no path passing through one.
int least_height(const Problem& problem);

/// Moves subtrees to other parents within `max_height`, one at a time, to relieve the busiest
/// links. With `relay`, paths may pass through ranks, and the ranks that a tree lacks are added.
void rehang(const Problem& problem, Forest& forest, int max_height, bool relay);

}  // namespace collsim
