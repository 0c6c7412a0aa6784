// Builds forests of spanning trees that reach the bound. See docs/algorithms.md.
#pragma once

#include <optional>

#include "algorithms/bound.hpp"
#include "algorithms/forests/forest.hpp"
#include "algorithms/plan.hpp"

namespace collsim {

/// How the two phases of an allreduce are packed.
enum class Phases : std::uint8_t {
  either,    ///< together, if that gains and neither trees nor height are given
  apart,     ///< each root has as many trees, in a forest for each phase
  balanced,  ///< the same, with branches moved so that the phases share the links well
  together   ///< each tree serves both phases, and roots have unequal shares
};

struct ForestRequest {
  /// If empty, as many trees as are needed to reach the bound.
  std::optional<TreeCount> trees_per_root{};
  std::optional<int> max_height{};
  Phases phases = Phases::either;
};

struct Synthesis {
  /// One forest for each phase: allreduce has a backward forest and then a forward one.
  std::vector<Forest> forests{};
  /// The algbw that the forests reach, checked against the capacities. Empty for a single rank.
  std::optional<Rate> algbw{};
  /// The cut bound of the same phases, for any number of trees of any height.
  std::optional<Rate> limit{};
  Phases phases = Phases::apart;

  int height() const;
};

/// Returns the direction of each phase of a collective. Throws an InputError for a personalised
/// one, which trees do not suit.
std::vector<Direction> forest_phases(Collective collective);

/// Returns the fastest forests that can be found for the request, preferring shallow ones.
Synthesis synthesise(const Problem& whole, const ForestRequest& request);

/// Returns the fewest trees a root, up to 32, that come near the best rate of any count.
int enough_trees(const Problem& problem);

/// Returns the synthesis with the phases together, unless that does not apply or, where `either`
/// will do, gains too little.
std::optional<Synthesis> synthesise_together(const Problem& whole, const ForestRequest& request);

/// Returns the moves that reduce and those that spread, with a stream for each shape of tree.
std::pair<Plan, Plan> plans_of(const Problem& problem, const Synthesis& synthesis);

/// Returns the algbw that the cuts allow forests of `trees_per_root` equal trees, with the phases
/// run one after the other. The problem must have two ranks or more.
Rate forest_rate(const Problem& whole, TreeCount trees_per_root);

/// Returns the bound for forests with `trees_per_root` equal trees for each root.
Bound forest_bound(const Problem& whole, TreeCount trees_per_root);

}  // namespace collsim
