// Spanning trees that share a fabric's links. See docs/forests.md.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/rate.hpp"

namespace collsim {

/// A number of trees, or the number that a link has room for.
using TreeCount = std::int64_t;

struct Branch {
  Rank parent;
  Rank child;
  Path path;  ///< in the order in which the data crosses it
};

/// `weight` trees of one shape.
struct Tree {
  Rank root;
  TreeCount weight = 1;
  std::vector<Branch> branches{};  ///< breadth first

  int height() const;
};

/// Each root's data is cut evenly over its trees. It flows away from the root or, backward, is
/// reduced towards it.
struct Forest {
  Direction direction = Direction::forward;
  TreeCount trees_per_root = 1;
  std::vector<Tree> trees{};  ///< in the order of their roots

  int height() const;
};

/// The root of a broadcast or a reduce; otherwise every rank.
std::vector<Rank> forest_roots(const Problem& problem);

/// The same trees for the opposite direction. Each of their links must have a reverse.
Forest mirrored(const Fabric& fabric, Forest forest);

/// The algbw that the forest's busiest link allows, worked out from its paths alone. A RunError
/// unless each root has its number of spanning trees, on real paths. It needs two ranks or more.
Rate checked_algbw(const Problem& problem, const Forest& forest);

}  // namespace collsim
