#pragma once

#include <vector>

#include "algorithms/collective.hpp"

namespace collsim {

/// The cost of going from one rank to another. It need not be symmetric.
using TourCosts = IdVector<Rank, IdVector<Rank, double>>;

/// Swaps adjacent stretches of a closed tour while that makes it cheaper, and returns its cost.
double improve_tour(std::vector<Rank>& tour, const TourCosts& costs);

}  // namespace collsim
