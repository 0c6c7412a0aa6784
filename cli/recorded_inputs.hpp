#pragma once

#include "cli/command.hpp"

namespace collsim::cli {

/// The JSON `report`, with the flags added to its `inputs`: --nic-speed as `nic_speed`.
std::string with_inputs(std::string report, const Arguments::Values& flags);

}  // namespace collsim::cli
