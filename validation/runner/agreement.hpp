#pragma once

#include "validation/runner/job.hpp"
#include "validation/team/team.hpp"

namespace collsim::real {

/// A RunError, on every rank, that names the first thing on which a rank's job differs from most.
void require_agreement(const Job& job, Team& team);

}  // namespace collsim::real
