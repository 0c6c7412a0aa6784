#pragma once

#include <optional>

#include "algorithms/bound.hpp"
#include "algorithms/forests/forest.hpp"

namespace collsim {

struct ForestRequest {
  /// If empty, as many as the bound needs.
  std::optional<TreeCount> trees_per_root{};
  std::optional<int> max_height{};
};

struct Synthesis {
  /// One for each phase: allreduce has a backward forest and then a forward one.
  std::vector<Forest> forests{};
  /// What they reach, checked against the capacities. A single rank has none.
  std::optional<Rate> algbw{};
  /// What the cuts allow those phases, with any number of trees of any height.
  std::optional<Rate> limit{};

  int height() const;
};

/// The directions of a collective's phases. An InputError for alltoall, which trees do not suit.
std::vector<Direction> forest_phases(Collective collective);

/// The fastest forests that can be found for the request and, among those, shallow ones.
Synthesis synthesise(const Problem& whole, const ForestRequest& request);

/// What the cuts allow forests of equal trees, with their phases run in turn. It needs two ranks or
/// more.
Rate forest_rate(const Problem& whole, TreeCount trees_per_root);

/// The most that forests of `trees_per_root` equal trees a root can reach.
Bound forest_bound(const Problem& whole, TreeCount trees_per_root);

}  // namespace collsim
