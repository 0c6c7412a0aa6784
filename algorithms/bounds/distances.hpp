// Distances between ranks, summed over all ordered pairs. Each rank must reach each other.
#pragma once

#include "algorithms/problem.hpp"

namespace collsim::bounds {

/// The lengths must be whole numbers whose sum is below 2^53. An InputError if it would take too
/// long.
Int128 total_distance(const Problem& problem, const IdVector<LinkId, double>& lengths);

/// No less than the total with lengths of 1, from two searches.
Int128 most_total_hops(const Problem& problem);

}  // namespace collsim::bounds
