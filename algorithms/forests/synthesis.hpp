// Builds forests of spanning trees that reach the bound. See docs/forests.md.
#pragma once

#include <optional>

#include "algorithms/bound.hpp"
#include "algorithms/forests/forest.hpp"

namespace collsim {

struct ForestRequest {
  /// If empty, as many trees as are needed to reach the bound.
  std::optional<TreeCount> trees_per_root{};
  std::optional<int> max_height{};
};

struct Synthesis {
  /// One forest for each phase: allreduce has a backward forest and then a forward one.
  std::vector<Forest> forests{};
  /// The algbw that the forests reach, checked against the capacities. Empty for a single rank.
  std::optional<Rate> algbw{};
  /// The cut bound of the same phases, for any number of trees of any height.
  std::optional<Rate> limit{};

  int height() const;
};

/// Returns the direction of each phase of a collective. Throws an InputError for alltoall, which
/// trees do not suit.
std::vector<Direction> forest_phases(Collective collective);

/// Returns the fastest forests that can be found for the request, preferring shallow ones.
Synthesis synthesise(const Problem& whole, const ForestRequest& request);

/// Returns the algbw that the cuts allow forests of `trees_per_root` equal trees, with the phases
/// run one after the other. The problem must have two ranks or more.
Rate forest_rate(const Problem& whole, TreeCount trees_per_root);

/// Returns the bound for forests with `trees_per_root` equal trees for each root.
Bound forest_bound(const Problem& whole, TreeCount trees_per_root);

}  // namespace collsim
