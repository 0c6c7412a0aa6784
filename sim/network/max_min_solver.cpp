#include "sim/network/max_min_solver.hpp"

#include <algorithm>

#include "sim/network/class_solver.hpp"
#include "sim/network/event_heap.hpp"

namespace collsim::network {

// If every flow crosses one of the resources that saturate first, all flows get the same rate.
bool MaxMinSolver::try_equal_rates(MaxMinProblem& problem) const {
  constexpr double rounding = 1 + 1e-14;
  double rate = never;
  for (const MaxMinProblem::Constraint& constraint : problem.constraints)
    rate = std::min(rate, constraint.capacity / constraint.weight);
  const auto fills = [&](int resource) {
    const MaxMinProblem::Constraint& constraint = problem.constraints[positions_[resource]];
    return constraint.capacity <= rate * constraint.weight * rounding;
  };
  for (MaxMinProblem::Flow& flow : problem.flows) {
    if (std::ranges::none_of(routes_[flow.route], fills)) return false;
    flow.rate = rate;
  }
  return true;
}

// A fabric with no symmetry now will have none later, so back off exponentially after each failure.
bool MaxMinSolver::try_classes(MaxMinProblem& problem) {
  if (skipped_++ < skips_after_failure_) return false;
  const bool solved = solve_by_classes(routes_, positions_, problem);
  skips_after_failure_ = solved ? 0 : (2 * skips_after_failure_) + 1;
  skipped_ = 0;
  return solved;
}

void MaxMinSolver::solve(MaxMinProblem& problem) {
  constexpr double large = 256;
  constexpr double work_to_classify = 30;
  constexpr double work_to_solve = 200;
  for (int position = 0; const MaxMinProblem::Constraint& constraint : problem.constraints)
    positions_[constraint.resource] = position++;
  if (try_equal_rates(problem)) return;
  const auto flows = static_cast<double>(problem.flows.size());
  const bool small = flows <= large;
  work_ += flows * work_to_classify;
  if (small ? cache_.look_up(problem) : try_classes(problem)) return;
  work_ += flows * work_to_solve;
  simgrid_.solve(problem);
  if (small) cache_.store(problem);
}

}  // namespace collsim::network
