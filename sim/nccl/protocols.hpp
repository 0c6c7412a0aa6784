// The model of NCCL as profiles that the simulator can charge to any schedule.
#pragma once

#include "sim/nccl/costs.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// The built-in profile `nccl`, before it is set on a fabric.
Profile usual_nccl_profile(Generation generation);

/// Gives `profile` a set of costs for each protocol of its model of NCCL, to suit `fabric`. One
/// that has no such model, or has plain costs of its own, is left as it is. Call it again
/// for a fabric that was edited.
Profile with_protocols(Profile profile, const Fabric& fabric);

}  // namespace collsim
