// The flags that name a collective and its ranks.
#pragma once

#include "algorithms/problem.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// --collective, --ranks and --root.
std::vector<Flag> group_flags();

Problem problem_on(const Fabric& fabric, const std::string& fabric_name,
                   const Arguments& arguments);

}  // namespace collsim::cli
