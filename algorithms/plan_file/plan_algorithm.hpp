// Makes an algorithm of a plan file.
#pragma once

#include "algorithms/algorithm.hpp"
#include "algorithms/plan_file/document.hpp"

namespace collsim::plans {

/// Throws an InputError, which names the flag to give, if a plan of this shape is for another
/// problem.
void require_same_problem(const Shape& own, const Problem& problem);

/// Throws an InputError if the plan is for another problem or fabric, and a ScheduleFault if it is
/// wrong. Without `use_paths`, the router chooses every path.
Schedule schedule_of(const Document& plan, const Problem& problem, bool use_paths = true);

Algorithm plan_algorithm(Document plan);

}  // namespace collsim::plans
