#pragma once

#include "base/io/json_reader.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// The work of `collsim run`.
void run_for_real(const Arguments& arguments);

/// The report of this program's run under mpirun, on `ranks` local ranks.
Json run_under_mpirun(Arguments arguments, int ranks, const std::string& partial_file);

std::string run_table(const Json& report);

}  // namespace collsim::cli
