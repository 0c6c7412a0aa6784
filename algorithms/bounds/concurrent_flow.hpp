// The maximum concurrent flow between all pairs of ranks, which is the optimum of alltoall.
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

/// Returns only the LP's `pair_rate`, from a much smaller program that the fabric's symmetry gives.
/// Empty if the fabric is too irregular or too large.
std::optional<double> symmetric_pair_rate(const Problem& problem);

}  // namespace collsim::bounds
