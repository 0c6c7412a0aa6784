// The order between a plan's events and the starts and ends of the ranks' kernels.
#pragma once

#include <boost/dynamic_bitset.hpp>

#include "algorithms/mscclpp/ordering.hpp"

namespace collsim::mscclpp {

/// A call leaves no signal that the next could take, and a rank's kernels run one after another. So
/// an event precedes one of the next call exactly if it precedes the end of some rank whose start
/// the other follows.
class CallOrder {
 public:
  explicit CallOrder(const Ordering& order);

  bool follows_start(EventId event, Rank rank) const { return started_[event][rank.value]; }
  bool precedes_end(EventId event, Rank rank) const { return unended_[event][rank.value]; }
  /// True if `earlier` always comes before the event `later` of the call `calls_apart` calls on.
  bool precedes_in_later_call(EventId earlier, EventId later, int calls_apart) const;

 private:
  using Ranks = boost::dynamic_bitset<>;

  IdVector<Rank, EventId> ends_;
  IdVector<EventId, Ranks> started_;  // the ranks that must have begun by each event
  IdVector<EventId, Ranks> unended_;  // and those that cannot have ended
};

}  // namespace collsim::mscclpp
