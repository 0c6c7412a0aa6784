// Makes the step of a transformer. See docs/steps.md.
#pragma once

#include "workloads/transformer/job.hpp"
#include "workloads/workload.hpp"

namespace collsim::workloads {

/// `gpu_models` has the model of each rank's GPU, or "" where that is not known.
Workload generate_step(const TrainingJob& job, const std::vector<std::string>& gpu_models);

}  // namespace collsim::workloads
