#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "algorithms/collective.hpp"

namespace collsim {

/// A GPU's number in its fabric.
using GlobalRank = Id<struct GlobalRankTag>;

/// Distinct global ranks in the caller's order.
class Group {
 public:
  /// An InputError if `members` is empty, repeats a rank, or has one outside the world.
  Group(const std::vector<int>& members, int world_size);
  static Group everyone(int world_size);
  /// From a list such as "4-7,12". A range may descend, and may have a stride, as in "0-1023:8".
  static Group parse(std::string_view text, int world_size);

  int size() const { return members_.count(); }
  GlobalRank global(Rank rank) const { return members_[rank]; }
  std::optional<Rank> local(GlobalRank rank) const;
  const std::vector<GlobalRank>& members() const { return members_; }

  /// Whether GPUs outside the group forward for it, and lend their NICs, wherever that is faster.
  /// Otherwise, on a fabric of real GPUs, they do so only where it has no other path.
  bool outsiders_relay() const { return outsiders_relay_; }
  /// The same group, with that set.
  Group with_outside_relays(bool allowed = true) const;

 private:
  IdVector<Rank, GlobalRank> members_;
  IdVector<GlobalRank, Rank> ranks_;
  bool outsiders_relay_ = false;
};

}  // namespace collsim
