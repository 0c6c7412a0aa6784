#pragma once

#include <limits>
#include <optional>

#include "algorithms/forests/cut_ledger.hpp"

namespace collsim::forests {

/// Packs spanning trees into whole-number capacities, as shallow as a greedy order makes them.
/// What it learns of the fabric's cuts speeds up later calls.
class TreePacker {
 public:
  static constexpr int any_height = std::numeric_limits<int>::max();

  TreePacker(const Problem& problem, Direction direction);

  /// It succeeds if Edmonds' condition holds, and no node that only forwards has more room out than
  /// in. At `max_height` it stops, and the trees may be unfinished. Each `order` has the roots take
  /// their turns differently.
  std::optional<std::vector<Batch>> pack(TreeCount trees_per_root, const Room& room,
                                         int max_height = any_height, unsigned order = 0);

 private:
  const Problem* problem_;
  Direction direction_;
  CutLedger ledger_;
};

}  // namespace collsim::forests
