// The commands of collsim. Each is defined in the file of its name, and listed in cli/main.cpp.
#pragma once

#include "cli/command.hpp"

namespace collsim::cli {

Command compare_command();
Command step_command();
Command bound_command();
Command synth_command();
Command export_command();
Command deploy_command();
Command verify_command();
Command real_run_command();
Command validate_command();
Command whatif_command();
Command sweep_command();
Command triage_command();
Command calibrate_command();
Command predict_command();
Command tune_command();
Command topo_command();
Command list_command();

}  // namespace collsim::cli
