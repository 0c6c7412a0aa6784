// A form of a tree in which subtrees are easy to move.
#pragma once

#include "algorithms/forests/forest.hpp"

namespace collsim {

/// A spanning tree stored as the branch into each rank. It does not own the branches.
struct EditableTree {
  explicit EditableTree(const Tree& tree);

  /// Recomputes `depth` and `subtree_height` after a change to `branch`.
  void update_depths();
  int height() const { return subtree_height[root]; }
  /// Returns the depth that the subtree of `child` would reach under `parent`, or the largest int
  /// if the move would create a cycle.
  int depth_if_moved(Rank parent, Rank child) const;
  Tree tree() const;

  Rank root;
  TreeCount weight;
  IdVector<Rank, const Branch*> branch;  ///< into each rank; null for the root
  IdVector<Rank, int> depth;
  IdVector<Rank, int> subtree_height;
};

}  // namespace collsim
