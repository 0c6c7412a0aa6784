// What the commands that take a fabric and a collective have in common.
#pragma once

#include "algorithms/problem.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// Those of group_flags, then `more`, then --edit and those of with_fabric_flags.
std::vector<Flag> problem_flags(const std::vector<Flag>& more);

Flag edit_flag();

/// Loads and edits the FABRIC, and says on standard error what its reader assumed.
Fabric fabric_from(const Arguments& arguments);
Problem problem_from(const Arguments& arguments, const Fabric& fabric);

Flag trees_per_root_flag();
std::optional<std::int64_t> trees_per_root_from(const Arguments& arguments);

}  // namespace collsim::cli
