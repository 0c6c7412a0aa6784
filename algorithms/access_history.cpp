#include "algorithms/access_history.hpp"

#include <algorithm>
#include <utility>

namespace collsim {
namespace {

/// Keeps only the latest awaited step of each lane, and drops waits on the step's `own` lane.
void prune_waits(Step& step, LaneId own) {
  auto& waits = step.waits;
  if (waits.empty()) return;
  std::ranges::sort(waits, {}, [](StepRef wait) { return std::pair(wait.lane, -wait.index); });
  const auto repeats = std::ranges::unique(waits, {}, &StepRef::lane);
  waits.erase(repeats.begin(), repeats.end());
  const auto mine = std::ranges::find(waits, own, &StepRef::lane);
  if (mine != waits.end()) waits.erase(mine);
  if (waits.size() < waits.capacity() / 2) waits.shrink_to_fit();
}

}  // namespace

AccessHistory::Accesses& AccessHistory::accesses(const Schedule& schedule, Rank rank, Buffer buffer,
                                                 int chunk) {
  const Run real = schedule.unaliased(rank, {buffer, chunk, 1});
  std::vector<Accesses>& all = buffers_.at(static_cast<std::size_t>(real.buffer));
  if (real.first >= std::ssize(all)) all.resize(schedule.buffer_chunks(rank, real.buffer));
  return all[real.first];
}

StepRef AccessHistory::add_step(Schedule& schedule, Rank rank, LaneId lane, Step step) {
  Lane& steps = schedule.programs[rank].lanes[lane];
  const StepRef self{lane, steps.size()};
  const auto wait_for = [&](StepRef earlier) {
    if (earlier.lane.valid() && (step.waits.empty() || step.waits.back() != earlier)) {
      step.waits.push_back(earlier);
    }
  };
  for (const Run& run : step.operand) {
    if (run.buffer == Buffer::input && !schedule.shape.in_place) continue;
    for (int chunk = run.first; chunk < run.first + run.count; ++chunk) {
      Accesses& past = accesses(schedule, rank, run.buffer, chunk);
      wait_for(past.writer);
      past.readers.push_back(self);
    }
  }
  for (const Run& run : step.store) {
    for (int chunk = run.first; chunk < run.first + run.count; ++chunk) {
      Accesses& past = accesses(schedule, rank, run.buffer, chunk);
      wait_for(past.writer);
      for (const StepRef& reader : past.readers) wait_for(reader);
      past = {self, {}};
    }
  }
  prune_waits(step, lane);
  steps.add(std::move(step));
  return self;
}

}  // namespace collsim
