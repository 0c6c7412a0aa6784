#pragma once

#include "sim/sweep/launcher.hpp"
#include "sim/sweep/plan.hpp"

namespace collsim {

struct SweepProgress {
  int done = 0;  ///< points, by any process and in any run
  int total = 0;
  double share = 0;  ///< of the work that was left when this run began, roughly
};

/// What this process did. Points whose inputs are the same count once.
struct SweepWork {
  int points = 0;
  int bounds = 0;
  int builds = 0;  ///< of an algorithm's schedules
};

/// Works out each point that `folder` lacks, and saves it there. Other processes may do the same at
/// once. It returns when every point is saved.
SweepWork run_sweep(const SweepPlan& plan, const std::filesystem::path& folder, int jobs,
                    const Launch& launch,
                    const std::function<void(const SweepProgress&)>& progress);

}  // namespace collsim
