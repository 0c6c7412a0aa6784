#pragma once

#include <functional>
#include <string>

#include "validation/team/meeting.hpp"

namespace collsim::real {

/// Forks a process for each rank of an open meeting, and returns what rank 0's `work` returns. If
/// one fails, the rest are ended and this throws the cause. None outlives this process.
std::string run_local_ranks(Meeting meeting, Seconds timeout,
                            const std::function<std::string(Meeting)>& work);

}  // namespace collsim::real
