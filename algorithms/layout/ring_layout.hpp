#pragma once

#include <vector>

#include "algorithms/problem.hpp"

namespace collsim {

struct Ring {
  std::vector<Rank> order;
  std::vector<Path> paths;  ///< from each rank of `order` to the next; none for a single rank
};

/// Lays rings through all the ranks so that, with equal traffic on each, the busiest link has as
/// little as the search can manage. With 0 for `channels`, it takes the fewest rings that come
/// within 3% of the best rate found. It looks only at the graph, and is deterministic.
std::vector<Ring> lay_rings(const Problem& problem, int channels);

}  // namespace collsim
