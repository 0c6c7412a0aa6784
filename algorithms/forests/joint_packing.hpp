// Packs both phases of an allreduce together: each tree reduces its share towards its root, and
// spreads the sum back along the same links. See "Allreduce" in docs/algorithms.md.
#pragma once

#include <optional>

#include "algorithms/forests/forest.hpp"

namespace collsim::forests {

struct JointForest {
  Forest forest;  ///< forward; its roots have `trees_per_root` trees on average
  Rate algbw;     ///< checked against the links, with both phases on them at once
};

/// The search stops near `bound`. Without `trees_per_root`, it takes the fewest that get there.
/// Empty if the duplex links do not join all ranks. The problem must have two ranks or more.
std::optional<JointForest> pack_phases_together(const Problem& problem, const Rate& bound,
                                                std::optional<int> trees_per_root = {});

}  // namespace collsim::forests
