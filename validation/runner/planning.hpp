#pragma once

#include "validation/runner/job.hpp"

namespace collsim::real {

/// Whole elements, and equal blocks: a size that does not divide is rounded up.
std::uint64_t block_elements(const Shape& shape, Bytes size, ElementType type);
/// The size that is really moved, when each block has so many elements.
Bytes padded_size(const Shape& shape, std::uint64_t block_elements, ElementType type);

/// `algorithm` is the name under which it is reported.
std::shared_ptr<const Routine> make_routine(const std::string& algorithm,
                                            const AlgorithmChoice& choice, Schedule schedule);
/// `slices` may be `automatic`.
Point make_point(std::shared_ptr<const Routine> routine, Bytes size, int slices,
                 const JobSettings& settings);

/// Calls `take` with each of the `specs`, once. If there are none, it does so with every algorithm,
/// and returns those for which it throws an InputError.
std::vector<Skip> for_each_algorithm(const std::vector<std::string>& specs,
                                     const std::function<void(const std::string&)>& take);

/// Each algorithm at each size, by size.
Job plan_job(const Problem& problem, const std::vector<std::string>& specs,
             const std::vector<Bytes>& sizes, const JobSettings& settings);

}  // namespace collsim::real
