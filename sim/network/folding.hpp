#pragma once

#include <span>

#include "sim/network/contest.hpp"

namespace collsim::network {

/// Finds the classes of claims that must get one level, has SimGrid solve for one of each, and
/// checks the answer against the whole contest. False if there are too many classes for that to
/// pay. `places` gives each resource's place among the supplies.
bool solve_folded(const Routes& routes, std::span<const int> places, Contest& contest);

}  // namespace collsim::network
