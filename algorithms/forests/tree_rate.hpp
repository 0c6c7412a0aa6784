// Finds the highest rate of one tree at which a given number of trees fits the fabric's cuts.
#pragma once

#include "algorithms/bound.hpp"
#include "algorithms/forests/cut_slack.hpp"

namespace collsim::forests {

/// Returns the cut bound of one phase: allgather or broadcast, or backward, reducescatter or
/// reduce.
Bound phase_bound(const Problem& problem, Direction direction);

/// Returns how many trees of this rate fit on each link, up to `most`.
TreeCapacities capacities_at(const Fabric& fabric, const Rate& tree_rate, TreeCount most);

struct TreeRate {
  Rate rate;  ///< the rate of one tree
  Cut cut;    ///< the cut that limits the rate
};

/// Returns the highest rate at which `trees_per_root` whole trees of each root fit every cut.
TreeRate best_tree_rate(const Problem& problem, Direction direction, TreeCount trees_per_root,
                        const Bound& bound);

/// Returns the highest tree rate, up to `most`, at which trees of height 1 fit the tracked cuts.
/// Such a tree crosses a cut once for each rank on the far side.
Rate height_one_tree_rate(const Problem& problem, TreeCount trees_per_root,
                          const CutSlackTracker& tracker, Rate most);

}  // namespace collsim::forests
