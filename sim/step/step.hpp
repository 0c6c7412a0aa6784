// Simulates a training step on a fabric. See docs/steps.md.
#pragma once

#include "base/io/json.hpp"
#include "sim/step/request.hpp"
#include "workloads/load_workload.hpp"

namespace collsim::steps {

/// The GPUs that `ranks` lists, or else all, without those that have failed.
std::vector<int> chosen_gpus(const Fabric& fabric, const std::optional<std::string>& ranks);
workloads::Placement placement_on(const Fabric& fabric, const std::vector<int>& gpus, bool chosen);

struct StepResult {
  Json fields;           ///< of the report, from `step_us` on
  std::string timeline;  ///< if it was asked for
};

/// Forks. Throws an InputError if the workload's ranks disagree, or cannot reach each other.
StepResult simulate_step(const PlacedStep& step, const StepRequest& request);

}  // namespace collsim::steps
