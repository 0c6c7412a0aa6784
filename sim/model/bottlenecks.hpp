#pragma once

#include "sim/profile.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

/// What data gets of each link or, where the hardware stripes, of the link's whole pool.
IdVector<LinkId, Bandwidth> usable_bandwidths(const Fabric& fabric, const Striping& striping,
                                              const Profile& profile);

/// The paths without the links that can never limit a flow. Rates stay exactly the same, but the
/// solver has fewer links to share, and smaller sets of flows to solve together.
std::vector<Path> possible_bottlenecks(std::vector<Path> paths,
                                       const IdVector<LinkId, Bandwidth>& capacity);

}  // namespace collsim
