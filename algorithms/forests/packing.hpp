// Packs a given number of spanning trees for each root into given link capacities.
#pragma once

#include <limits>
#include <optional>

#include "algorithms/forests/growth.hpp"

namespace collsim::forests {

/// Packs spanning trees into integer capacities, as shallow as a greedy order makes them. A packer
/// remembers the violated cuts that it finds, which speeds up later calls.
class TreePacker {
 public:
  static constexpr int any_height = std::numeric_limits<int>::max();

  TreePacker(const Problem& problem, Direction direction);

  struct Attempt {
    GrowthMode mode = GrowthMode::single_branch;
    int max_height = any_height;  ///< growth stops here, even if trees are unfinished
    unsigned order = 0;           ///< seed for the order in which the trees take turns
    /// True if this attempt only seeks a lower forest, and should be abandoned if it turns costly.
    bool optional = false;
  };

  /// Returns the trees. Succeeds if Edmonds' condition holds and no forwarding node has more
  /// capacity out than in. Throws an InputError if the trees split into too many shapes.
  std::optional<std::vector<PartialTree>> pack(TreeCount trees_per_root,
                                               const TreeCapacities& capacity,
                                               const Attempt& attempt);

  const CutSlackTracker& tracker() const { return tracker_; }

 private:
  std::optional<std::vector<PartialTree>> grow(GrowthState checkpoint, const Attempt& attempt);

  const Problem* problem_;
  Direction direction_;
  CutSlackTracker tracker_;
};

}  // namespace collsim::forests
