// The benchmark loop: warm-up, timed batches and checks.
#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// Times a point and, if `is_collective`, checks its output. Every process of the job calls this.
Measurement measure(const Point& point, bool is_collective, const JobSettings& settings,
                    const RankContext& context, Backend& backend);

/// Returns the largest `own` of any rank. Every process of the job calls this.
std::uint64_t max_over_ranks(Team& team, std::uint64_t own);

}  // namespace collsim::real
