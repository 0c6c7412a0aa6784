#include "algorithms/verifier/happens_before.hpp"

#include <algorithm>

namespace collsim::verifier {

HappensBefore::HappensBefore(const Schedule& schedule, bool traced)
    : schedule_(&schedule), traced_(traced) {
  int events = 0;
  for (const Rank rank : schedule.programs.ids()) {
    first_lane_.add(static_cast<int>(lanes_.size()));
    for (const Lane& steps : schedule.programs[rank].lanes) {
      lanes_.push_back({rank, Event(events)});
      events += steps.size();
    }
  }
  if (!traced) return;
  sequence_.assign(events, -1);
  sender_.resize(events);
}

int HappensBefore::lane_of(Event event) const {
  const auto after = std::ranges::upper_bound(lanes_, event, {}, &LaneInfo::first);
  return static_cast<int>(after - lanes_.begin()) - 1;
}

StepRef HappensBefore::step_of(Event event, int lane) const {
  const LaneInfo& info = lanes_[lane];
  return {LaneId(lane - first_lane_[info.rank]), event.value - info.first.value};
}

Event& HappensBefore::known(int lane) {
  return known_[(current_lane_ * std::ssize(lanes_)) + lane];
}

void HappensBefore::begin_step(Rank rank, StepRef at, const Step& step, Event sender) {
  current_ = event(rank, at);
  current_lane_ = lane(rank, at.lane);
  awaited_.clear();
  for (const StepRef& wait : step.waits)
    awaited_.push_back({event(rank, {wait.lane, 0}), event(rank, wait)});
  if (awaited_.size() > 1) std::ranges::sort(awaited_, {}, &LanePrefix::last);
  if (!traced_) return;
  sequence_[current_] = started_++;
  sender_[current_] = sender;
  for (const StepRef& wait : step.waits) {
    Event& latest = known(lane(rank, wait.lane));
    latest = std::max(latest, event(rank, wait));
  }
}

bool HappensBefore::precedes_current(Event earlier) {
  if (earlier >= lanes_[current_lane_].first && earlier <= current_) return true;
  const auto wait = std::ranges::lower_bound(awaited_, earlier, {}, &LanePrefix::last);
  if (wait != awaited_.end() && wait->first <= earlier) return true;
  if (!traced_) throw NeedsTrace();
  const int event_lane = lane_of(earlier);
  Event& latest = known(event_lane);
  if (latest < earlier && search_back(earlier, event_lane)) latest = earlier;
  return latest >= earlier;
}

// Searches backwards from the current step for a step of `lane`, at or after `earlier`. The chain
// may run through other lanes and ranks, but only through steps that began after `earlier`.
bool HappensBefore::search_back(Event earlier, int lane) {
  visit_.resize(sequence_.size());
  ++visits_;
  std::vector<Event> open{current_};
  const auto consider = [&](Event event) {
    if (!event.valid() || sequence_[event] < sequence_[earlier] || visit_[event] == visits_) return;
    visit_[event] = visits_;
    open.push_back(event);
  };
  for (std::size_t i = 0; i < open.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    const Event later = open[i];
    const int event_lane = lane_of(later);
    if (event_lane == lane) return true;
    const Rank rank = lanes_[event_lane].rank;
    const StepRef at = step_of(later, event_lane);
    if (at.index > 0) consider(Event(later.value - 1));
    consider(sender_[later]);
    const Step step = schedule_->programs[rank].lanes[at.lane].step(at.index);
    for (const StepRef& wait : step.waits) consider(event(rank, wait));
  }
  return false;
}

std::string HappensBefore::describe(Event event) const {
  const int event_lane = lane_of(event);
  return collsim::describe(lanes_[event_lane].rank, step_of(event, event_lane));
}

}  // namespace collsim::verifier
