// Local search for the asymmetric travelling salesman problem.
#pragma once

#include <vector>

#include "algorithms/collective.hpp"

namespace collsim {

/// The cost of going from each rank to each other. Costs need not be symmetric.
using TourCosts = IdVector<Rank, IdVector<Rank, double>>;

/// Swaps adjacent segments of a closed tour while that makes it cheaper, and returns its cost.
double improve_tour(std::vector<Rank>& tour, const TourCosts& costs);

}  // namespace collsim
