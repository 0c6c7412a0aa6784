// The JSON report of `sweep`.
#pragma once

#include <filesystem>

#include "base/io/json_reader.hpp"
#include "sim/sweep/plan.hpp"

namespace collsim {

/// Builds the report from the points saved in `folder`. The order is the study's, whichever process
/// computed each point, and whenever.
Json sweep_report(const SweepPlan& plan, const std::filesystem::path& folder);

}  // namespace collsim
