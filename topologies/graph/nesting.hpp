#pragma once

#include <span>
#include <vector>

#include "topologies/graph/clusters.hpp"

namespace collsim {

/// Partitions of one list of GPUs, called levels. A part that many levels share is held once, so
/// that a level for each of N bandwidths takes room for N parts, and not N^2.
class Nesting {
 public:
  struct Level {
    Bandwidth width;          ///< at which it formed; 0 if it was added
    int size = 0;             ///< in parts
    std::vector<int> formed;  ///< the parts that the level before lacks, by their first members
    std::vector<int> ended;   ///< the parts that it had, and this one lacks
  };

  /// The levels of parts_by_width.
  Nesting(const Fabric& fabric, std::span<const NodeId> gpus);

  /// Adds a last level, unless one is the same.
  void add(const Parts& parts);

  const std::vector<Level>& levels() const { return levels_; }
  int part_count() const { return static_cast<int>(parts_.size()); }
  /// Positions in the list of GPUs, in no order.
  std::span<const int> members(int part) const;
  /// The numbers of a level's parts, by their first members.
  std::vector<int> parts_at(int level) const;
  Parts partition(int level) const;
  /// For each part, whether the level that ends it forms none that is an eighth larger. The others
  /// have few members in all, however many levels there are.
  std::vector<bool> about_to_grow_by_little() const;

 private:
  struct Part {
    int start;  ///< in `order_`
    int size;
    int first;  ///< member
  };

  std::vector<int> order_;
  std::vector<Part> parts_;
  std::vector<Level> levels_;
};

}  // namespace collsim
