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

/// Its `pair_rate` alone, from a much smaller program, if the fabric is regular enough to have one.
std::optional<double> folded_pair_rate(const Problem& problem);

}  // namespace collsim::bounds
