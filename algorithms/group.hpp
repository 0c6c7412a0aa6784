// The GPUs that take part in a collective, like an NCCL communicator.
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
  /// Throws an InputError if `members` is empty, repeats a rank, or has one outside the world.
  Group(const std::vector<int>& members, int world_size);
  static Group everyone(int world_size);
  /// Parses a list such as "4-7,12". A range may descend, and may have a stride: "0-1023:8".
  static Group parse(std::string_view text, int world_size);

  int size() const { return members_.count(); }
  GlobalRank global(Rank rank) const { return members_[rank]; }
  std::optional<Rank> local(GlobalRank rank) const;
  const std::vector<GlobalRank>& members() const { return members_; }

  /// True if GPUs outside the group forward its data, and lend their NICs, wherever that is faster.
  /// If false, real GPUs outside the group do so only where there is no other path.
  bool outsiders_relay() const { return outsiders_relay_; }
  /// Returns a copy whose outsiders_relay() is `allowed`.
  Group with_outside_relays(bool allowed = true) const;

 private:
  IdVector<Rank, GlobalRank> members_;
  IdVector<GlobalRank, Rank> ranks_;
  bool outsiders_relay_ = false;
};

}  // namespace collsim
