// Predicts the times of a real run, for `validate`.
#pragma once

#include "sim/network/driver.hpp"
#include "validation/prediction/correct_results.hpp"

namespace collsim::real {

/// Returns the run's collective and group, placed on `fabric`.
Problem problem_of(const RunRecord& record, const Fabric& fabric);

/// Simulates the same schedules and slices that were run. If `profile` is empty, costs are
/// fitted to the run's probes: those of a shared host if it has them, and otherwise those of links.
Validation predict_run(const Problem& problem, const RunRecord& record,
                       const std::optional<Profile>& profile,
                       SimGridDriver driver = SimGridDriver::fastest);

}  // namespace collsim::real
