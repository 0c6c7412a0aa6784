// Searches for rings through a group's ranks that make good use of the fabric.
#pragma once

#include <vector>

#include "algorithms/problem.hpp"

namespace collsim {

struct Ring {
  std::vector<Rank> order;
  /// From each rank of `order` to the next; empty for a single rank.
  std::vector<Path> paths;
};

/// Returns rings through all the ranks, chosen to minimise the busiest link's load when each ring
/// has equal traffic. With 0 for `channels`, returns the fewest rings that come within 3% of the
/// best rate found. The search looks only at the graph, and is deterministic.
std::vector<Ring> find_rings(const Problem& problem, int channels);

}  // namespace collsim
