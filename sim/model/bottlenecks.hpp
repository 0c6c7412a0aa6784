// Finds the links that can limit a flow, so that the max-min solver can ignore the others.
#pragma once

#include "sim/profile.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

/// The bandwidth available to data on each link or, where the hardware stripes, on its whole pool.
IdVector<LinkId, Bandwidth> usable_bandwidths(const Fabric& fabric, const Striping& striping,
                                              const Profile& profile);

/// Returns the paths without the links that can never limit a flow. Rates stay exactly the same,
/// but the solver has fewer constraints and smaller connected components.
std::vector<Path> possible_bottlenecks(std::vector<Path> paths,
                                       const IdVector<LinkId, Bandwidth>& capacity);

}  // namespace collsim
