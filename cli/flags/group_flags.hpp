// The flags that name a collective and its ranks.
#pragma once

#include "algorithms/problem.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

Flag collective_flag(const std::string& help,
                     std::optional<std::string> default_value = std::nullopt);
Flag ranks_flag();
Flag relay_flag();
/// --collective, --ranks, --relay and --root.
std::vector<Flag> group_flags();

/// The group that --ranks and --relay choose, for a command that has no single collective.
Group group_from(const Arguments& arguments, const Fabric& fabric);
/// The problem that the group_flags describe. Errors name the fabric as `fabric_name`.
Problem problem_from_group_flags(const Fabric& fabric, const std::string& fabric_name,
                                 const Arguments& arguments);

}  // namespace collsim::cli
