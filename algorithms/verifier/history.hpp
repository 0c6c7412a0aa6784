#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim::verifier {

/// A step of any rank.
using Event = Id<struct EventTag>;

/// Which steps must come before which, under every timing: by lane order, waits and messages.
/// Order that only a full connection would force does not count, as executors have more slots.
class History {
 public:
  explicit History(const Schedule& schedule);

  Event event(Rank rank, StepRef step) const;
  bool has_run(Event event) const { return sequence_[event] >= 0; }
  /// `step` starts now. `sender` is the step whose message it receives, if any.
  void begin(Rank rank, StepRef at, const Step& step, Event sender);
  /// Whether `earlier` always ends before the step that began last.
  bool precedes_current(Event earlier);
  std::string describe(Event event) const;

 private:
  struct LaneInfo {
    Rank rank;
    LaneId lane;
    Event first;
    std::unordered_map<int, Event> known{};  ///< by lane, the latest step known to be over
  };

  int lane_of(Event event) const;
  bool search_back(Event earlier, int lane);

  const Schedule* schedule_;
  std::vector<LaneInfo> lanes_;
  IdVector<Rank, int> first_lane_;
  IdVector<Event, int> sequence_;
  IdVector<Event, Event> sender_;
  IdVector<Event, int> visit_;
  int visits_ = 0;
  int started_ = 0;
  Event current_;
  int current_lane_ = 0;
};

}  // namespace collsim::verifier
