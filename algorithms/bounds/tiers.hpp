// Finds the ranks under each leaf, pod or other tier of a network. Tiers come from the wiring
// alone, since an uplink may be wider than the links below it and still be the bottleneck.
#pragma once

#include "algorithms/problem.hpp"
#include "topologies/graph/clusters.hpp"

namespace collsim::bounds {

/// Returns sets of ranks that a narrow cut may surround. The sets overlap, may repeat, and are in
/// no particular order.
Parts tier_sets(const Problem& problem);

/// Returns partitions that have little bandwidth for their number of parts. Parts may be of any
/// tier.
std::vector<Parts> tier_partitions(const Problem& problem);

}  // namespace collsim::bounds
