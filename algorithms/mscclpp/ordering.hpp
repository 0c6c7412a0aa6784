// The order that a plan's signals, barriers and packets force on its instructions.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "algorithms/mscclpp/instructions.hpp"

namespace collsim::mscclpp {

using EventId = Id<struct PlanEventTag>;

/// Events, each added after all that must happen before it.
class EventGraph {
 public:
  EventId add(std::span<const EventId> causes);
  EventId add(std::initializer_list<EventId> causes) { return add(std::span(causes)); }
  int count() const { return static_cast<int>(starts_.size()) - 1; }
  std::span<const EventId> causes(EventId event) const;
  /// True if `earlier` is `later`, or comes before it under every timing.
  bool precedes(EventId earlier, EventId later) const;

 private:
  std::vector<std::size_t> starts_{0};
  std::vector<EventId> causes_;
  mutable IdVector<EventId, int> visited_in_;  // the last search that reached each event
  mutable int searches_ = 0;
  mutable std::vector<EventId> frontier_;
  mutable std::pair<EventId, EventId> last_found_;  // the next cell mostly asks the same
};

struct Ordering {
  EventGraph graph;
  /// One order in which all the instructions can run.
  std::vector<InstructionId> sequence;
  /// When each instruction reads and writes. One that touches packets has an event for each cell,
  /// from this one on, since a packet's flag says nothing about other packets.
  IdVector<InstructionId, EventId> events;
  /// For a wait, the signals that are sure to have come. For a barrier, those that it meets.
  IdVector<InstructionId, boost::container::small_vector<InstructionId, 1>> awaited;
  IdVector<Rank, EventId> starts;  ///< of each rank's kernel
  IdVector<Rank, EventId> ends;
};

/// Throws a ScheduleFault if signals and waits do not pair up, or if the kernels can hang.
Ordering order_of(const Kernels& kernels);

}  // namespace collsim::mscclpp
