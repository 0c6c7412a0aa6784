// The flags of real runs, which `run` and `validate` share.
#pragma once

#include "cli/output.hpp"
#include "validation/runner/job.hpp"

namespace collsim::cli {

/// The flags that say what to run, and how the ranks find each other.
std::vector<Flag> job_flags(const std::string& default_sizes);
real::JobSettings job_settings_from(const Arguments& arguments);
/// The sizes of --sizes, without repeats. Unlike parse_sizes, this accepts 0.
std::vector<Bytes> sizes_from(const Arguments& arguments);

/// The outputs of one rank of a job. Only rank 0 gets a report file.
Outputs outputs_of_rank(const Arguments& arguments, int rank,
                        const std::vector<std::string>& inputs);
/// The outputs of rank 1 when rank 0 has died. If the report's file cannot be written on this host,
/// prints why and returns outputs with no report file.
Outputs outputs_in_place_of_rank_0(const Arguments& arguments,
                                   const std::vector<std::string>& inputs);
/// An unused path for rank 0's partial report, based on --partial or else on --json. Empty if
/// neither flag names a regular file.
std::string partial_file_from(const Arguments& arguments);

/// The `run` command, which collsim and collsim-run declare alike and carry out differently.
Command make_run_command(std::function<void(const Arguments&)> run);

}  // namespace collsim::cli
