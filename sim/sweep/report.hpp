#pragma once

#include "sim/sweep/plan.hpp"

namespace collsim {

/// From the points saved in `folder`, in the study's order, however and wherever they were made.
Json sweep_report(const SweepPlan& plan, const std::filesystem::path& folder);

/// A row for each point of such a report. No text in it can be taken for a formula.
std::string sweep_csv(const Json& report);

}  // namespace collsim
