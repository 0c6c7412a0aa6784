// Which of a profile's protocols a schedule may use.
#pragma once

#include <vector>

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// The indices (see Profile::under) of the protocols that the schedule can run under. Throws an
/// InputError if there is none.
std::vector<int> protocols_for(const Schedule& schedule, const Profile& profile);

}  // namespace collsim
