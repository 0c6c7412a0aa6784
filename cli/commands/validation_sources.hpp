// The three places from which `validate` takes its measurements.
#pragma once

#include "base/os/launcher.hpp"
#include "cli/command.hpp"
#include "validation/prediction/run_record.hpp"

namespace collsim::cli {

/// Those of its flags that say what to run.
std::vector<Flag> validated_job_flags();

/// --emulate, which makes its predictions too.
real::Validation run_emulated(const Arguments& arguments, const Problem& problem);
/// --report.
real::RunRecord read_saved_run(const Arguments& arguments);
/// Has collsim-run probe and run, as one rank of the `launch` or else on ranks of its own. Empty
/// on all ranks but the one that reports.
std::optional<real::RunRecord> run_on_hosts(const Arguments& arguments, const Problem& problem,
                                            const std::optional<os::Launch>& launch);

}  // namespace collsim::cli
