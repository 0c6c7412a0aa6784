#include "algorithms/verifier/history.hpp"

#include <algorithm>

namespace collsim::verifier {

History::History(const Schedule& schedule, bool traced) : schedule_(&schedule), traced_(traced) {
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

int History::lane_of(Event event) const {
  const auto after = std::ranges::upper_bound(lanes_, event, {}, &LaneInfo::first);
  return static_cast<int>(after - lanes_.begin()) - 1;
}

StepRef History::step_of(Event event, int lane) const {
  const LaneInfo& info = lanes_[lane];
  return {LaneId(lane - first_lane_[info.rank]), event.value - info.first.value};
}

Event& History::known(int lane) {
  return known_[(current_lane_ * std::ssize(lanes_)) + lane];
}

void History::begin(Rank rank, StepRef at, const Step& step, Event sender) {
  current_ = event(rank, at);
  current_lane_ = lane(rank, at.lane);
  awaited_.clear();
  for (const StepRef& wait : step.waits)
    awaited_.push_back({event(rank, {wait.lane, 0}), event(rank, wait)});
  if (awaited_.size() > 1) std::ranges::sort(awaited_, {}, &Stretch::last);
  if (!traced_) return;
  sequence_[current_] = started_++;
  sender_[current_] = sender;
  for (const StepRef& wait : step.waits) {
    Event& latest = known(lane(rank, wait.lane));
    latest = std::max(latest, event(rank, wait));
  }
}

bool History::precedes_current(Event earlier) {
  if (earlier >= lanes_[current_lane_].first && earlier <= current_) return true;
  const auto wait = std::ranges::lower_bound(awaited_, earlier, {}, &Stretch::last);
  if (wait != awaited_.end() && wait->first <= earlier) return true;
  if (!traced_) throw NeedsTrace();
  const int its_lane = lane_of(earlier);
  Event& latest = known(its_lane);
  if (latest < earlier && search_back(earlier, its_lane)) latest = earlier;
  return latest >= earlier;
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
    const Rank rank = lanes_[its_lane].rank;
    const StepRef at = step_of(later, its_lane);
    if (at.index > 0) consider(Event(later.value - 1));
    consider(sender_[later]);
    const Step step = schedule_->programs[rank].lanes[at.lane].step(at.index);
    for (const StepRef& wait : step.waits) consider(event(rank, wait));
  }
  return false;
}

std::string History::describe(Event event) const {
  const int its_lane = lane_of(event);
  return collsim::describe(lanes_[its_lane].rank, step_of(event, its_lane));
}

}  // namespace collsim::verifier
