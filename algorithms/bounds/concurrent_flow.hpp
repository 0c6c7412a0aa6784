#pragma once

#include <optional>

#include "algorithms/problem.hpp"

namespace collsim::bounds {

struct ConcurrentFlow {
  double pair_rate = 0;             ///< bytes a second that all pairs of ranks can have at once
  IdVector<LinkId, double> prices;  ///< the dual solution
};

/// Solves the maximum concurrent flow LP in floating point, unless it is too large to do quickly.
std::optional<ConcurrentFlow> solve_concurrent_flow(const Problem& problem);

}  // namespace collsim::bounds
