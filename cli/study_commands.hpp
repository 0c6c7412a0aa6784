#pragma once

#include "cli/command.hpp"

namespace collsim::cli {

Command whatif_command();
Command sweep_command();

}  // namespace collsim::cli
