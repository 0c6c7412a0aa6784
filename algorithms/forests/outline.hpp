#pragma once

#include "algorithms/forests/forest.hpp"

namespace collsim {

/// A spanning tree by the branch into each rank, for changing its shape. It owns no branches.
struct Outline {
  explicit Outline(const Tree& tree);

  /// Brings `depth` and `below` up to date with `branch`.
  void measure();
  int height() const { return below[root]; }
  /// The depth that the subtree of `child` would reach under `parent`: the largest int if that
  /// would close a loop.
  int reach_with(Rank parent, Rank child) const;
  Tree tree() const;

  Rank root;
  TreeCount weight;
  IdVector<Rank, const Branch*> branch;
  IdVector<Rank, int> depth;
  IdVector<Rank, int> below;  ///< the height of the rank's subtree
};

}  // namespace collsim
