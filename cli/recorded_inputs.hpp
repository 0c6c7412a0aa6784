#pragma once

#include "base/io/json_reader.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// A word of the command line, as a number if it is one.
Json number_or_text(const std::string& text);

/// The JSON `report`, with the flags added to its `inputs`: --nic-speed as `nic_speed`.
std::string with_inputs(std::string report, const Arguments::Values& flags);

}  // namespace collsim::cli
