#include "algorithms/verifier/history.hpp"

#include <algorithm>

namespace collsim::verifier {

History::History(const Schedule& schedule) : schedule_(&schedule) {
  int events = 0;
  for (const Rank rank : schedule.programs.ids()) {
    first_lane_.add(static_cast<int>(lanes_.size()));
    const auto& lanes = schedule.programs[rank].lanes;
    for (const LaneId lane : lanes.ids()) {
      lanes_.push_back({rank, lane, Event(events)});
      events += lanes[lane].size();
    }
  }
  sequence_.assign(events, -1);
  sender_.resize(events);
}

Event History::event(Rank rank, StepRef step) const {
  return Event(lanes_[first_lane_[rank] + step.lane.value].first.value + step.index);
}

int History::lane_of(Event event) const {
  const auto after = std::ranges::upper_bound(lanes_, event, {}, &LaneInfo::first);
  return static_cast<int>(after - lanes_.begin()) - 1;
}

void History::begin(Rank rank, StepRef at, const Step& step, Event sender) {
  current_ = event(rank, at);
  current_lane_ = first_lane_[rank] + at.lane.value;
  sequence_[current_] = started_++;
  sender_[current_] = sender;
  for (const StepRef& wait : step.waits) {
    Event& known = lanes_[current_lane_].known[first_lane_[rank] + wait.lane.value];
    known = std::max(known, event(rank, wait));
  }
}

bool History::precedes_current(Event earlier) {
  LaneInfo& here = lanes_[current_lane_];
  if (earlier >= here.first && earlier <= current_) return true;
  const int lane = lane_of(earlier);
  Event& known = here.known[lane];
  if (known < earlier && search_back(earlier, lane)) known = earlier;
  return known >= earlier;
}

// The order may run through other lanes and ranks, but only through steps that began later.
bool History::search_back(Event earlier, int lane) {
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
    const int its_lane = lane_of(later);
    if (its_lane == lane) return true;
    const LaneInfo& info = lanes_[its_lane];
    const int index = later.value - info.first.value;
    if (index > 0) consider(Event(later.value - 1));
    consider(sender_[later]);
    const Step step = schedule_->programs[info.rank].lanes[info.lane].step(index);
    for (const StepRef& wait : step.waits) consider(event(info.rank, wait));
  }
  return false;
}

std::string History::describe(Event event) const {
  const LaneInfo& info = lanes_[lane_of(event)];
  return collsim::describe(info.rank, {info.lane, event.value - info.first.value});
}

}  // namespace collsim::verifier
