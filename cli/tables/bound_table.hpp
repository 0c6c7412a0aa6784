#pragma once

#include <string>

#include "algorithms/bound.hpp"
#include "algorithms/problem.hpp"

namespace collsim::cli {

/// The lines that name the problem, its bound and the bottleneck.
std::string describe_bound(const std::string& fabric_name, const Problem& problem,
                           const Bound& bound);

}  // namespace collsim::cli
