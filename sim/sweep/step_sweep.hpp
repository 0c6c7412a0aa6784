// A sweep whose points are training steps. See docs/sweeps.md.
#pragma once

#include "sim/sweep/runner.hpp"

namespace collsim {

/// As run_sweep, for a plan whose study has workloads. Returns how many points it worked out.
int run_step_sweep(const SweepPlan& plan, const std::filesystem::path& folder, int jobs,
                   const std::function<void(const SweepProgress&)>& progress);

/// The report of the saved points, with the fastest first.
Json step_sweep_report(const SweepPlan& plan, const std::filesystem::path& folder);

}  // namespace collsim
