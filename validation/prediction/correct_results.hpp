// Selects the results of a run that can be held against a prediction.
#pragma once

#include "validation/measurements/run_record.hpp"
#include "validation/prediction/validation.hpp"

namespace collsim::real {

/// Like parse_run_record, but moves the results with wrong values to `skipped`. Throws a RunError
/// if the run failed and left no correct result.
RunRecord read_correct_results(const Json& report);

}  // namespace collsim::real
