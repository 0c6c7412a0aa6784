// What the commands that simulate have in common.
#pragma once

#include "cli/command.hpp"
#include "sim/profile.hpp"

namespace collsim::cli {

Flag profile_flag();
/// Also says on standard error if the profile has costs that the fabric cannot use.
Profile profile_from(const Arguments& arguments, const Fabric& fabric);

Flag jobs_flag();
int jobs_from(const Arguments& arguments);

/// The files that the FABRIC, --profile and --algorithm may name.
std::vector<std::string> simulation_inputs(const Arguments& arguments);

}  // namespace collsim::cli
