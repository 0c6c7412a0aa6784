// The ranks under each leaf, pod or other tier of a network. They are found from the wiring alone,
// since an uplink may be wider than the links below it and still be the bottleneck.
#pragma once

#include "algorithms/problem.hpp"
#include "topologies/graph/clusters.hpp"

namespace collsim::bounds {

/// Sets of ranks that a narrow cut may surround. They overlap, may repeat, and are in no order.
Parts tier_sets(const Problem& problem);

/// Partitions with little bandwidth for their number of parts. A part may be of any tier.
std::vector<Parts> tier_partitions(const Problem& problem);

}  // namespace collsim::bounds
