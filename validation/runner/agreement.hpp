// The check, before a run, that all ranks were given the same job.
#pragma once

#include "validation/runner/job.hpp"
#include "validation/team/team.hpp"

namespace collsim::real {

/// If the jobs differ, every rank throws a RunError that names the first setting in which one rank
/// differs from the majority.
void require_agreement(const Job& job, Team& team);

}  // namespace collsim::real
