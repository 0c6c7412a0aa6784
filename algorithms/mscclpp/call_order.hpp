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
  using Ranks = boost::dynamic_bitset<>;

  explicit CallOrder(const Ordering& order);

  bool follows_start(EventId event, Rank rank) const { return started_[event][rank.value]; }
  bool precedes_end(EventId event, Rank rank) const { return unended_[event][rank.value]; }
  /// Returns the ranks that cannot have ended the call by the event.
  const Ranks& unended_at(EventId event) const { return unended_[event]; }
  /// Returns the ranks that must have ended a call by the event of the call `calls_apart` calls on.
  Ranks ended_before(EventId event, int calls_apart) const;

 private:
  IdVector<Rank, EventId> ends_;
  IdVector<EventId, Ranks> started_;  // the ranks that must have begun by each event
  IdVector<EventId, Ranks> unended_;  // and those that cannot have ended
};

}  // namespace collsim::mscclpp
