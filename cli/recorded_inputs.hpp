// Recording flags of the command line in a report's `inputs`.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// A word of the command line as a JSON number if it is one, or else as a string.
Json number_or_text(const std::string& text);

/// Returns `report` with the flags added to its `inputs`: --nic-speed as `nic_speed`.
Json with_recorded_inputs(Json report, const Arguments::Values& flags);

}  // namespace collsim::cli
