// Computes a sweep's points, in parallel and resumably. See docs/sweeps.md.
#pragma once

#include "sim/sweep/plan.hpp"
#include "sim/sweep/worker.hpp"

namespace collsim {

struct SweepProgress {
  int done = 0;  ///< points saved, by any process and in any run
  int total = 0;
  double share = 0;  ///< roughly, the finished fraction of the work left when this run began
};

/// What this process did. Points whose inputs are the same count once.
struct SweepWork {
  int points = 0;
  int bounds = 0;
  int builds = 0;  ///< how often an algorithm's schedules were built
};

/// Computes each point that `folder` lacks, and saves it there. Other processes may do the same at
/// once. Returns when every point is saved.
SweepWork run_sweep(const SweepPlan& plan, const std::filesystem::path& folder, int jobs,
                    const SweepWorker& worker,
                    const std::function<void(const SweepProgress&)>& progress);

}  // namespace collsim
