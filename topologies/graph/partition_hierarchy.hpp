// Single-linkage clustering of GPUs by link bandwidth.
#pragma once

#include <span>
#include <vector>

#include "topologies/graph/clusters.hpp"

namespace collsim {

/// A sequence of partitions of one list of GPUs, called levels. A part that many levels share is
/// stored once, so a level for each of N bandwidths takes memory for N parts, and not N^2.
class PartitionHierarchy {
 public:
  struct Level {
    Bandwidth width;          ///< the link bandwidth that formed this level; 0 if from `add`
    int size = 0;             ///< the number of parts
    std::vector<int> formed;  ///< parts new in this level, sorted by first member
    std::vector<int> ended;   ///< parts of the previous level that this level lacks
  };

  /// Builds the ever coarser partitions that form as links, in either direction, are added from the
  /// widest down. The first level has each GPU alone, and the last has the connected components.
  PartitionHierarchy(const Fabric& fabric, std::span<const NodeId> gpus);

  /// Appends `parts` as a last level, unless an equal level exists.
  void add(const Parts& parts);

  const std::vector<Level>& levels() const { return levels_; }
  int part_count() const { return static_cast<int>(parts_.size()); }
  /// Returns a part's positions in the list of GPUs, unsorted.
  std::span<const int> members(int part) const;
  /// Returns the indices of a level's parts, sorted by first member.
  std::vector<int> parts_at(int level) const;
  Parts partition(int level) const;
  /// Returns, for each part, whether the level that absorbs it forms no part at least an eighth
  /// larger. The unflagged parts have few members in total, however many levels there are.
  std::vector<bool> parts_with_similar_parent() const;

 private:
  struct Part {
    int start;  ///< index in `order_`
    int size;
    int first;  ///< the lowest member
  };

  std::vector<int> order_;
  std::vector<Part> parts_;
  std::vector<Level> levels_;
};

}  // namespace collsim
