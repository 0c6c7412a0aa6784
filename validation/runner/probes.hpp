// Measurements of the hosts themselves, from which a profile can be fitted.
#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// Returns the path that a single message takes when there is no other traffic.
Path path_between(const Problem& problem, Rank from, Rank to);

/// Adds probes to `job`, at several sizes, for a few pairs of ranks on each kind of path.
void plan_probes(const Problem& problem, Job& job);

/// Returns the slowest rank's rates while all work at once. Every process of the job calls this.
DeviceRates measure_rates(const RankContext& context, MemoryAccess access, Reduction reduction);

}  // namespace collsim::real
