// Which of a profile's protocols a schedule may use.
#pragma once

#include <vector>

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// True if the profile has LL128, and the schedule names it or it is safe on all its paths.
bool may_use_ll128(const Schedule& schedule, const Fabric& fabric, const Profile& profile);

/// The indices (see Profile::under) of the protocols that the schedule can run under. Without
/// `ll128`, that one is left out unless the profile has no other. Throws an InputError if there is
/// none.
std::vector<int> protocols_for(const Schedule& schedule, const Profile& profile, bool ll128);

}  // namespace collsim
