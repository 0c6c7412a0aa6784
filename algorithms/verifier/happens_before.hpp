// The happens-before relation between steps, which the verifier uses to find races.
#pragma once

#include <exception>
#include <string>
#include <unordered_map>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim::verifier {

/// A step of any rank.
using Event = Id<struct EventTag>;

/// Thrown when only a full trace can tell whether two steps are ordered.
struct NeedsTrace : std::exception {};

/// Tells which steps precede which under every timing, through lane order, waits and messages.
/// Order that only a full connection would force does not count, as executors have more slots.
class HappensBefore {
 public:
  /// Most ordering shows in a step's own lane and waits. The rest is found only if `traced` is
  /// true, which takes memory for every step.
  HappensBefore(const Schedule& schedule, bool traced);

  /// Returns the lane's index among the lanes of all ranks.
  int lane(Rank rank, LaneId own) const { return first_lane_[rank] + own.value; }
  Event event(Rank rank, StepRef step) const {
    return Event(lanes_[lane(rank, step.lane)].first.value + step.index);
  }
  /// Makes `step` the current step. `sender` is the step whose message it receives, if any.
  void begin_step(Rank rank, StepRef at, const Step& step, Event sender);
  /// True if `earlier` always ends before the current step. May throw NeedsTrace.
  bool precedes_current(Event earlier);
  std::string describe(Event event) const;

 private:
  struct LaneInfo {
    Rank rank;
    Event first;
  };
  /// The steps of one lane, from the lane's first step up to `last`.
  struct LanePrefix {
    Event first;
    Event last;
  };

  int lane_of(Event event) const;
  StepRef step_of(Event event, int lane) const;
  /// The latest step of `lane` that is known to precede the current lane's step.
  Event& known(int lane);
  bool search_back(Event earlier, int lane);

  const Schedule* schedule_;
  bool traced_;
  std::vector<LaneInfo> lanes_;
  IdVector<Rank, int> first_lane_;
  Event current_;
  int current_lane_ = 0;
  std::vector<LanePrefix> awaited_;  // what the current step waits for, ascending

  // The trace, which is filled only if `traced_` is true.
  IdVector<Event, int> sequence_;
  IdVector<Event, Event> sender_;
  IdVector<Event, int> visit_;
  std::unordered_map<std::int64_t, Event> known_;
  int visits_ = 0;
  int started_ = 0;
};

}  // namespace collsim::verifier
