// The STUDY file of `sweep`, and the flags that override its values.
#pragma once

#include "cli/command.hpp"
#include "sim/sweep/plan.hpp"

namespace collsim::cli {

/// Plans the sweep that the STUDY file and the flags describe. With `print_assumptions`, prints
/// each assumption of the fabric readers once, on standard error.
SweepPlan sweep_plan_from(const Arguments& arguments, bool print_assumptions);

}  // namespace collsim::cli
