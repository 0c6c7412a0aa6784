#include "algorithms/mscclpp/call_order.hpp"

#include "base/limits.hpp"

namespace collsim::mscclpp {

CallOrder::CallOrder(const Ordering& order) : ends_(order.ends) {
  const EventGraph& graph = order.graph;
  limits::msccl_chunks.check(graph.count() * (1 + (ends_.size() / 64)));
  started_.assign(graph.count(), Ranks(ends_.size()));
  unended_ = started_;
  for (const Rank rank : ends_.ids()) {
    started_[order.starts[rank]].set(rank.value);
    unended_[ends_[rank]].set(rank.value);
  }
  for (const EventId event : started_.ids()) {
    for (const EventId cause : graph.causes(event)) started_[event] |= started_[cause];
  }
  for (EventId event(graph.count() - 1); event.valid(); --event.value) {
    for (const EventId cause : graph.causes(event)) unended_[cause] |= unended_[event];
  }
}

CallOrder::Ranks CallOrder::ended_before(EventId event, int calls_apart) const {
  Ranks begun = started_[event];
  for (; calls_apart > 1 && !begun.all(); --calls_apart) {
    // Those ranks have ended the call before, and so others have begun it.
    for (const Ranks ended = begun; const Rank rank : ends_.ids()) {
      if (ended[rank.value]) begun |= started_[ends_[rank]];
    }
  }
  return begun;
}

}  // namespace collsim::mscclpp
