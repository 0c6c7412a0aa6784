#pragma once

#include "algorithms/forests/synthesis.hpp"

namespace collsim::forests {

struct PhaseForest {
  Forest forest;
  Rate algbw;
  Rate limit;  ///< with any number of trees of any height
};

/// The search for one phase's forest, on two ranks or more. An InputError if it is too large.
PhaseForest best_forest(const Problem& problem, Direction direction, const ForestRequest& request);

}  // namespace collsim::forests
