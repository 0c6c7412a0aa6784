// Searches over tree counts and rates for the best forest of one phase of a collective.
#pragma once

#include "algorithms/forests/synthesis.hpp"

namespace collsim::forests {

struct PhaseForest {
  Forest forest;
  Rate algbw;
  Rate limit;  ///< the bound for any number of trees of any height
};

/// Returns the best forest found for one phase. The problem must have two ranks or more. Throws an
/// InputError if the search is too large.
PhaseForest best_forest(const Problem& problem, Direction direction, const ForestRequest& request);

}  // namespace collsim::forests
