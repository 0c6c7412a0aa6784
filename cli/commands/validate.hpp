// The three sources of the measurements of `validate`: an emulated fabric, a saved run, a live run.
#pragma once

#include <optional>
#include <vector>

#include "base/os/launcher.hpp"
#include "cli/command.hpp"
#include "validation/prediction/correct_results.hpp"

namespace collsim::cli {

/// The flags of `validate` that say what to run.
std::vector<Flag> validate_job_flags();

/// For --emulate: measures the problem on an emulated fabric, and predicts the times too.
real::Validation run_emulated(const Arguments& arguments, const Problem& problem);

/// For --report: reads a saved report of `run`. Throws InputError if a flag contradicts it.
real::RunRecord read_saved_run(const Arguments& arguments);

/// Has collsim-run probe the hosts and run the problem, as one rank of `launch`, or else on local
/// ranks that it starts. Returns nullopt on every rank but the one that writes the report.
std::optional<real::RunRecord> run_on_hosts(const Arguments& arguments, const Problem& problem,
                                            const std::optional<os::Launch>& launch);

}  // namespace collsim::cli
