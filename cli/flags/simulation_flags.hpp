// The flags of the commands that simulate.
#pragma once

#include "cli/command.hpp"
#include "sim/network/driver.hpp"
#include "sim/profile.hpp"

namespace collsim::cli {

Flag profile_flag();
/// The profile that --profile names. Prints a note if it has costs for a link class that the fabric
/// lacks.
Profile profile_from(const Arguments& arguments, const Fabric& fabric);

Flag no_shortcuts_flag();
SimGridDriver driver_from(const Arguments& arguments);

Flag jobs_flag();
int jobs_from(const Arguments& arguments);

/// The files that the FABRIC, --profile and --algorithm may name.
std::vector<std::string> simulation_inputs(const Arguments& arguments);

}  // namespace collsim::cli
