// Solves a large, nearly symmetric max-min problem through a much smaller one.
#pragma once

#include <span>

#include "sim/network/max_min_problem.hpp"

namespace collsim::network {

/// Finds the classes of flows that must get equal rates, has SimGrid solve for one flow of each,
/// and checks the answer against the whole problem. Returns false if the check fails, or if there
/// are too many classes to save time. `positions` gives each resource's index in the constraints.
bool solve_by_classes(const Routes& routes, std::span<const int> positions, MaxMinProblem& problem);

}  // namespace collsim::network
