// The flags of real runs, which `run` and `validate` share.
#pragma once

#include "cli/output.hpp"
#include "validation/runner/job.hpp"

namespace collsim::cli {

/// What is run, and how the ranks meet.
std::vector<Flag> job_flags(const std::string& default_sizes);
real::JobSettings settings_from(const Arguments& arguments);
/// --sizes, among which may be 0.
std::vector<Bytes> sizes_from(const Arguments& arguments);

/// Only rank 0 writes a report.
Outputs outputs_of_rank(const Arguments& arguments, int rank,
                        const std::vector<std::string>& inputs);
/// For rank 1, when rank 0 is lost. If its host cannot write the report, it says so and has none.
Outputs outputs_in_place_of_rank_0(const Arguments& arguments,
                                   const std::vector<std::string>& inputs);
/// For rank 0: a name that no file has yet, from --partial or else --json. Empty if there is none.
std::string partial_file_from(const Arguments& arguments);

/// The command, as both programs describe it.
Command run_command_with(std::function<void(const Arguments&)> run);

/// The words that would give those of `flags` that are set.
std::vector<std::string> words_of(const Arguments& arguments, const std::vector<Flag>& flags);

}  // namespace collsim::cli
