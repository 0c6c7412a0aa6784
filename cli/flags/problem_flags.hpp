// The flags of the commands that take a FABRIC and a collective.
#pragma once

#include "algorithms/problem.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// The group_flags, then `more`, then --edit, the fabric_flags and --json.
std::vector<Flag> problem_flags(const std::vector<Flag>& more);

Flag edit_flag();

/// Loads and edits the FABRIC, and prints its reader's assumptions on standard error.
Fabric fabric_from(const Arguments& arguments);
/// The problem that the group_flags describe on the FABRIC.
Problem problem_from(const Arguments& arguments, const Fabric& fabric);

Flag switches_reduce_flag();
/// Returns `problem`, with switches that reduce if --switches-reduce was given.
Problem apply_switches_reduce_flag(const Arguments& arguments, const Problem& problem);

Flag trees_per_root_flag();
std::optional<std::int64_t> trees_per_root_from(const Arguments& arguments);

}  // namespace collsim::cli
