#pragma once

#include "validation/prediction/run_record.hpp"

namespace collsim::real {

/// The recorded collective, placed on `fabric`.
Problem problem_of(const RunRecord& record, const Fabric& fabric);

/// Simulates the very schedules and slices that were run. With no `profile`, one is fitted to the
/// record's probes.
Validation predict_run(const Problem& problem, const RunRecord& record,
                       const std::optional<Profile>& profile);

}  // namespace collsim::real
