// The flags for facts that a FABRIC's file lacks, such as the number of hosts.
#pragma once

#include "cli/command.hpp"
#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim::cli {

/// --nodes, --gpu and the other flags that set FabricOptions.
std::vector<Flag> fabric_flags();
/// `flags`, then the fabric_flags, which the report will record, then --json.
std::vector<Flag> with_fabric_flags(std::vector<Flag> flags);

/// A flag that the command does not declare leaves its option unset.
FabricOptions fabric_options_from(const Arguments& arguments);

/// Loads a FABRIC, and prints its reader's assumptions on standard error.
Fabric load_fabric_and_print_assumptions(const std::string& preset_or_path,
                                         const FabricOptions& options);

}  // namespace collsim::cli
