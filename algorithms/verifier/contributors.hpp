#pragma once

#include <optional>
#include <span>
#include <vector>

#include "algorithms/collective.hpp"

namespace collsim::verifier {

using SetId = Id<struct SetTag>;

/// Immutable sets of ranks, held as intervals: bitsets would cost N^3 bits in all.
class Contributors {
 public:
  explicit Contributors(int ranks);

  static SetId only(Rank rank) { return SetId(rank.value); }
  /// The union of disjoint sets, or no set if they share a rank.
  SetId unite(SetId a, SetId b);
  /// The lowest rank that is in both sets.
  Rank first_shared(SetId a, SetId b) const;
  /// The lowest rank that is not in the set, if there is one.
  std::optional<Rank> first_missing(SetId set) const;

 private:
  struct Interval {
    int first;
    int end;
    auto operator<=>(const Interval&) const = default;
  };

  std::span<const Interval> intervals(SetId set) const;
  void merge(SetId a, SetId b, std::vector<Interval>& merged) const;

  int ranks_;
  std::vector<Interval> intervals_;
  std::vector<std::size_t> starts_{0};
  std::vector<Interval> merged_;
  // The chunks of one step mostly have the same contributors.
  SetId last_a_;
  SetId last_b_;
};

}  // namespace collsim::verifier
