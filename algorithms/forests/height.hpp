#pragma once

#include "algorithms/forests/forest.hpp"

namespace collsim {

/// The least height at which every tree can span the ranks with no path passing through one.
int least_height(const Problem& whole);

/// Moves subtrees to other parents within `max_height`, one at a time, to relieve the busiest
/// links. With `relay`, paths may pass through ranks, and the ranks that a tree lacks are added.
void rehang(const Problem& problem, Forest& forest, int max_height, bool relay);

/// The same for the two phases of an allreduce, which share the links since they overlap. It needs
/// a `max_height` of least_height or more, and leaves large forests as they are.
void balance_phases(const Problem& problem, std::vector<Forest>& phases, int max_height);

}  // namespace collsim
