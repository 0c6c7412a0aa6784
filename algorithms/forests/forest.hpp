// Spanning trees that share a fabric's links. See docs/algorithms.md.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/rate.hpp"

namespace collsim {

/// A number of trees, or a link's capacity measured in trees.
using TreeCount = std::int64_t;

/// An edge of a tree. Its path may cross several switches.
struct Branch {
  Rank parent;
  Rank child;
  Path path;  ///< in the order in which the data crosses the links
};

/// `weight` trees of one shape.
struct Tree {
  Rank root;
  TreeCount weight = 1;
  std::vector<Branch> branches{};  ///< breadth first

  int height() const;
};

/// Spanning trees, each with an equal share of the data. Forward, data flows away from the
/// root; backward, it is reduced towards the root.
struct Forest {
  Direction direction = Direction::forward;
  TreeCount trees_per_root = 1;  ///< on average, if an allreduce's phases are packed together
  std::vector<Tree> trees{};     ///< in the order of their roots

  int height() const;
};

/// Returns the root of a broadcast or a reduce, and otherwise every rank.
std::vector<Rank> forest_roots(const Problem& problem);

/// Returns the same trees for the opposite direction. Every link that they use must be duplex.
Forest reversed_forest(const Fabric& fabric, Forest forest);

/// Returns the algbw that the forest's busiest link allows, computed from the paths alone. Throws a
/// RunError unless each root has `trees_per_root` spanning trees on real paths. The problem must
/// have two ranks or more.
Rate checked_algbw(const Problem& problem, const Forest& forest);

}  // namespace collsim
