#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// Times a point and, if it is a collective, checks it. Every process of the job calls it.
Measurement measure(const Point& point, bool is_collective, const JobSettings& settings,
                    const Member& member, Backend& backend);

/// The largest of the numbers that the ranks give.
std::uint64_t largest_of(Team& team, std::uint64_t own);

}  // namespace collsim::real
