// Turns algorithms and sizes into a Job: builds the schedules, and binds each to its sizes.
#pragma once

#include "validation/runner/job.hpp"

namespace collsim::real {

/// Returns the elements in each block. A size that does not divide into equal blocks of whole
/// elements is rounded up.
std::uint64_t block_elements(const Shape& shape, Bytes size, ElementType type);
/// Returns the size that is really moved when each block has `block_elements`.
Bytes padded_size(const Shape& shape, std::uint64_t block_elements, ElementType type);

/// `algorithm` is the name under which the routine is reported.
std::shared_ptr<const Routine> make_routine(const std::string& algorithm,
                                            const AlgorithmChoice& choice, Schedule schedule);
/// `slices` may be `automatic`.
Point make_point(std::shared_ptr<const Routine> routine, Bytes size, int slices,
                 const JobSettings& settings);

/// Calls `take` once with each distinct spec. If `specs` is empty, calls it with every algorithm,
/// and returns the algorithms for which it threw an InputError.
std::vector<Skip> for_each_algorithm(const std::vector<std::string>& specs,
                                     const std::function<void(const std::string&)>& take);

/// Plans a point for each algorithm at each size, grouped by size.
Job plan_job(const Problem& problem, const std::vector<std::string>& specs,
             const std::vector<Bytes>& sizes, const JobSettings& settings);

}  // namespace collsim::real
