#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <vector>

#include "algorithms/collective.hpp"

namespace collsim::verifier {

using SetId = Id<struct SetTag>;

/// Immutable sets of ranks, held as intervals: bitsets would cost N^3 bits in all. A ring makes
/// N^2 of them, so each is counted, and forgotten when its last holder lets go.
class Contributors {
 public:
  explicit Contributors(int ranks);

  /// These sets, and that of all ranks, last for ever.
  static SetId only(Rank rank) { return SetId(rank.value); }
  /// The union of disjoint sets, which the caller holds, or no set if they share a rank.
  SetId unite(SetId a, SetId b);
  void hold(SetId set) {
    if (set > all_) ++sets_[set].holders;
  }
  void release(SetId set) {
    if (set > all_ && --sets_[set].holders == 0) free_.push_back(set);
  }

  /// The lowest rank that is in both sets.
  Rank first_shared(SetId a, SetId b) const;
  /// The lowest rank that is not in the set, if there is one.
  std::optional<Rank> first_missing(SetId set) const;

 private:
  struct Interval {
    int first;
    int end;
  };
  struct Set {
    boost::container::small_vector<Interval, 2> intervals;
    int holders = 0;
  };

  SetId merge(SetId a, SetId b);

  SetId all_;
  IdVector<SetId, Set> sets_;
  std::vector<SetId> free_;
  // The chunks of one step mostly have the same contributors. These three are held.
  SetId last_a_;
  SetId last_b_;
  SetId last_union_;
};

}  // namespace collsim::verifier
