#pragma once

#include "algorithms/bound.hpp"
#include "algorithms/forests/cut_ledger.hpp"

namespace collsim::forests {

/// The cut bound of one phase: allgather or broadcast or, backward, their reverses.
Bound phase_bound(const Problem& problem, Direction direction);

/// How many trees of this rate fit on each link, up to `most`.
Room room_at(const Fabric& fabric, const Rate& tree_rate, TreeCount most);

struct TreeRate {
  Rate rate;  ///< of one tree
  Cut cut;    ///< that keeps it from being higher
};

/// The highest rate at which every cut has room for `trees_per_root` whole trees of each root.
TreeRate best_tree_rate(const Problem& problem, Direction direction, TreeCount trees_per_root,
                        const Bound& bound);

/// The highest rate of a tree, up to `most`, at which the ledger's sets have room for trees of
/// height 1, which cross once for each rank beyond.
Rate flat_tree_rate(const Problem& problem, TreeCount trees_per_root, const CutLedger& ledger,
                    Rate most);

}  // namespace collsim::forests
