// The flags of real runs, which `run` and `validate` share.
#pragma once

#include "cli/command.hpp"
#include "validation/runner/job.hpp"

namespace collsim::cli {

inline constexpr int most_local_ranks = 512;

/// What is run, and how the ranks meet.
std::vector<Flag> job_flags(const std::string& default_sizes);
real::JobSettings settings_from(const Arguments& arguments);
/// --sizes, among which may be 0.
std::vector<Bytes> sizes_from(const Arguments& arguments);
/// The files among the --algorithm values.
std::vector<std::string> algorithm_files(const Arguments& arguments);

/// The command, as both programs describe it.
Command run_command_with(std::function<void(const Arguments&)> run);

/// The words that would give those of `flags` that are set.
std::vector<std::string> words_of(const Arguments& arguments, const std::vector<Flag>& flags);
/// Where collsim-run is: beside this program.
std::string runner_path();

}  // namespace collsim::cli
