// Converts the model of NCCL into profiles that the simulator can apply to any schedule.
#pragma once

#include "sim/nccl/costs.hpp"
#include "sim/profile.hpp"

namespace collsim {

/// The built-in profile `nccl`, before with_protocols adapts it to a fabric.
Profile builtin_nccl_profile(Generation generation);

/// Gives `profile` a set of costs on `fabric` for each protocol of its model of NCCL. A profile
/// with no such model, or with plain costs of its own, is returned unchanged. Call this again after
/// editing the fabric.
Profile with_protocols(Profile profile, const Fabric& fabric);

}  // namespace collsim
