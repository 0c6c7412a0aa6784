// Reduces a packed forest's height by swapping branches between its trees.
#pragma once

#include "algorithms/forests/cut_slack.hpp"

namespace collsim::forests {

/// Lowers the forest's height as far as local changes can, keeping link loads within `capacity`.
/// Stops at `floor`, a lower bound on the height.
void flatten(Forest& forest, TreeCapacities capacity, int floor);

}  // namespace collsim::forests
