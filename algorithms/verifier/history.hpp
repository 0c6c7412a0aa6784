#pragma once

#include <exception>
#include <string>
#include <unordered_map>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim::verifier {

/// A step of any rank.
using Event = Id<struct EventTag>;

/// Only a history that is traced can tell whether two steps are ordered.
struct NeedsTrace : std::exception {};

/// Which steps must come before which, under every timing: by lane order, waits and messages.
/// Order that only a full connection would force does not count, as executors have more slots.
class History {
 public:
  /// Most order shows in a step's own lane and waits. To find the rest, it must be `traced`, which
  /// takes memory for every step.
  History(const Schedule& schedule, bool traced);

  /// Numbers the lanes of all ranks.
  int lane(Rank rank, LaneId own) const { return first_lane_[rank] + own.value; }
  Event event(Rank rank, StepRef step) const {
    return Event(lanes_[lane(rank, step.lane)].first.value + step.index);
  }
  /// `step` starts now. `sender` is the step whose message it receives, if any.
  void begin(Rank rank, StepRef at, const Step& step, Event sender);
  /// Whether `earlier` always ends before the step that began last. May throw NeedsTrace.
  bool precedes_current(Event earlier);
  std::string describe(Event event) const;

 private:
  struct LaneInfo {
    Rank rank;
    Event first;
  };
  /// Steps of one lane, from its first.
  struct Stretch {
    Event first;
    Event last;
  };

  int lane_of(Event event) const;
  StepRef step_of(Event event, int lane) const;
  /// The latest step of `lane` that the current lane knows to be over.
  Event& known(int lane);
  bool search_back(Event earlier, int lane);

  const Schedule* schedule_;
  bool traced_;
  std::vector<LaneInfo> lanes_;
  IdVector<Rank, int> first_lane_;
  Event current_;
  int current_lane_ = 0;
  std::vector<Stretch> awaited_;  // by the current step, ascending

  // The trace.
  IdVector<Event, int> sequence_;
  IdVector<Event, Event> sender_;
  IdVector<Event, int> visit_;
  std::unordered_map<std::int64_t, Event> known_;
  int visits_ = 0;
  int started_ = 0;
};

}  // namespace collsim::verifier
