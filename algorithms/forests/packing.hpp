#pragma once

#include <limits>
#include <optional>

#include "algorithms/forests/growth.hpp"

namespace collsim::forests {

/// Packs spanning trees into whole-number capacities, as shallow as a greedy order makes them.
/// What it learns of the fabric's cuts speeds up later calls.
class TreePacker {
 public:
  static constexpr int any_height = std::numeric_limits<int>::max();

  TreePacker(const Problem& problem, Direction direction);

  struct Attempt {
    Pace pace = Pace::branch;
    int max_height = any_height;  ///< at which it stops, and the trees may be unfinished
    unsigned order = 0;           ///< each has the roots take their turns differently
    /// Whether it is only a try at a lower forest, to be given up if it turns costly.
    bool optional = false;
  };

  /// It succeeds if Edmonds' condition holds, and no node that only forwards has more room out than
  /// in. An InputError if the trees split into too many shapes.
  std::optional<std::vector<Batch>> pack(TreeCount trees_per_root, const Room& room,
                                         const Attempt& attempt);

  const CutLedger& ledger() const { return ledger_; }

 private:
  std::optional<std::vector<Batch>> grow(Grove sound, const Attempt& attempt);

  const Problem* problem_;
  Direction direction_;
  CutLedger ledger_;
};

}  // namespace collsim::forests
