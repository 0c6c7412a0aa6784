// Spreads the blocks of a personalised collective over several paths each, so that the busiest link
// takes no longer than it must. See "Paths" in docs/algorithms.md.
#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>

#include "algorithms/plan.hpp"

namespace collsim {

struct PathShare {
  Path path;
  int chunks = 0;
};

struct RoutedDelivery : Delivery {
  boost::container::small_vector<PathShare, 1> shares{};
};

struct Multipath {
  int chunks_per_block = 1;
  std::vector<RoutedDelivery> deliveries{};
  /// The algbw that the busiest link allows, in GB/s. Empty if nothing is sent.
  std::optional<double> gigabytes{};

  std::size_t path_count() const;
};

/// Without `chunks_per_block`, takes the fewest that come near the bound.
Multipath find_paths(const Problem& whole, std::optional<int> chunks_per_block = {});

/// With `staged`, a rank on a path receives the chunks and sends them on, as a real GPU must.
/// Otherwise they pass through it as through a switch.
Plan multipath_plan(const Problem& problem, const Multipath& paths, bool staged);

}  // namespace collsim
