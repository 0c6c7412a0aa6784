// Measurements of the hosts themselves, from which a profile can be fitted.
#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// The path that a lone message takes.
Path path_between(const Problem& problem, Rank from, Rank to);

/// Adds probes, at several sizes, for a few pairs of ranks on each kind of path that the fabric
/// has.
void plan_probes(const Problem& problem, Job& job);

/// Those of the slowest rank, while all work at once. Every process of the job calls it.
DeviceRates measure_rates(const Member& member, Reduction reduction);

}  // namespace collsim::real
