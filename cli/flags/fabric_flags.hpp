// The flags that say what a FABRIC's file does not.
#pragma once

#include "cli/command.hpp"
#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim::cli {

/// --nodes and the others of its kind.
std::vector<Flag> fabric_flags();
/// `flags`, then those, which the report records, then --json.
std::vector<Flag> with_fabric_flags(std::vector<Flag> flags);

/// Empty options for a command that has no such flags.
FabricOptions fabric_options_from(const Arguments& arguments);

/// Loads a FABRIC, and says on standard error what its reader assumed.
Fabric load_aloud(const std::string& preset_or_path, const FabricOptions& options);

}  // namespace collsim::cli
