#pragma once

#include <vector>

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// Those of the profile's protocols that the schedule can run under; see Profile::under. An
/// InputError if there is none.
std::vector<int> protocols_for(const Schedule& schedule, const Profile& profile);

}  // namespace collsim
