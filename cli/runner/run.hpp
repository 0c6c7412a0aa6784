// The parts of collsim-run.
#pragma once

#include "base/io/json_reader.hpp"
#include "cli/command.hpp"

namespace collsim::cli {

/// Runs `collsim run` with these arguments.
void run_for_real(const Arguments& arguments);

/// Runs this program on `ranks` local ranks under mpirun, and returns the report.
Json run_under_mpirun(Arguments arguments, int ranks, const std::string& partial_file);

/// Returns the table that shows a run's report.
std::string run_table(const Json& report);

}  // namespace collsim::cli
