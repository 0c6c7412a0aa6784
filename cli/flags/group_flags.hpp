// The flags that name a collective and its ranks.
#pragma once

#include "algorithms/problem.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

Flag collective_flag(const std::string& help, std::optional<std::string> fallback = std::nullopt);
Flag ranks_flag();
Flag relay_flag();
/// --collective, --ranks, --relay and --root.
std::vector<Flag> group_flags();

Problem problem_on(const Fabric& fabric, const std::string& fabric_name,
                   const Arguments& arguments);

}  // namespace collsim::cli
