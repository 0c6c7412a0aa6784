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
  /// From a list such as "4-7,12". A range may descend.
  static Group parse(std::string_view text, int world_size);

  int size() const { return members_.count(); }
  GlobalRank global(Rank rank) const { return members_[rank]; }
  std::optional<Rank> local(GlobalRank rank) const;
  const std::vector<GlobalRank>& members() const { return members_; }

 private:
  IdVector<Rank, GlobalRank> members_;
  IdVector<GlobalRank, Rank> ranks_;
};

}  // namespace collsim
