#include "sim/search/slice_search.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/algorithm.hpp"
#include "algorithms/interpreter.hpp"
#include "base/error.hpp"
#include "sim/model/job.hpp"
#include "sim/search/pipeline_model.hpp"

namespace collsim {
namespace {

constexpr int most_slices = 1024;
constexpr double worthwhile = 1.02;  // the least speed-up that is looked for
constexpr double worthwhile_if_dear = 1.05;
constexpr int most_usual_slices = 64;

/// On one simulation. The first is run whatever it costs.
struct WorkLimit {
  double messages;
  double effort;
};

// On a large fabric many algorithms reach the limit, and their times add up.
WorkLimit limit_for(const Schedule& schedule) {
  constexpr int many_ranks = 256;
  return schedule.shape.ranks <= many_ranks ? WorkLimit{1 << 23, 5e8} : WorkLimit{1 << 22, 2e7};
}

}  // namespace

SliceSearch::SliceSearch(const Job& job, const TrafficCount& count, const Fabric& fabric,
                         const Profile& profile, SimGridDriver driver)
    : job_(job), count_(&count), fabric_(&fabric), profile_(&profile), driver_(driver) {
  const Profile& costs = profile.under(job.protocol);
  const Traffic traffic = count.at(costs, job.size);
  const bool fixed = job.slices != automatic || count.messages() == 0;
  const int first = std::max(job.slices, 1);
  for (int slices = first; slices <= (fixed ? first : most_slices); slices *= 2) {
    rungs_.push_back({slices, costs.launch + traffic.least_time(slices)});
    if (count.messages() * slices <= limit_for(*job.schedule).messages)
      affordable_ = static_cast<int>(rungs_.size());
  }
}

Seconds SliceSearch::floor() const {
  return sharp_floor_.value_or(rungs_.front().floor);
}

Seconds SliceSearch::sharp_floor(int rung) {
  Rung& one = rungs_[rung];
  if (!std::exchange(one.sharp, true)) {
    one.floor = std::max(one.floor, pipeline_floor({job_.schedule, job_.size, one.slices}, *count_,
                                                   profile_->under(job_.protocol)));
  }
  return one.floor;
}

bool SliceSearch::sharpen() {
  if (sharp_floor_) return false;
  Seconds least = sharp_floor(0);
  for (int rung = 1; rung < affordable_; ++rung) {
    const bool promising = gains(rungs_[rung].floor, least);
    least = std::min(least, promising ? sharp_floor(rung) : rungs_[rung].floor);
  }
  while (gains(least, sharp_floor(start_)) && start_ + 1 < affordable_) ++start_;
  sharp_floor_ = least;
  return true;
}

bool SliceSearch::gains(Seconds hope, Seconds rival) const {
  // With fixed slices any gain counts. A floor from the links' loads takes all chunks to be equal,
  // so a time can be a few bytes' worth below it.
  constexpr double uneven_chunks = 0.999;
  return hope * (job_.slices == automatic ? worthwhile : uneven_chunks) < rival;
}

// Where simulating is this cheap, no forecast is trusted.
bool SliceSearch::is_cheap(int rung) const {
  constexpr double most_cheap_messages = 1 << 14;
  const int slices = rungs_[rung].slices;
  return slices <= most_usual_slices && count_->messages() * slices <= most_cheap_messages;
}

bool SliceSearch::is_dear(int rung) const {
  constexpr double dear_effort = 3e6;
  const int slices = rungs_[rung].slices;
  return slices > most_usual_slices && effort_of_a_slice_ * slices > dear_effort;
}

// Filling a pipeline takes a time that goes as 1 / slices, and each slice has its overheads. So
// each doubling gains at most about half what the one before did, and nothing after a loss.
Seconds SliceSearch::forecast(int rung) const {
  constexpr double least_decay = 0.35;
  constexpr double most_decay = 0.7;
  constexpr double margin = 0.1;
  int last = rung - 1;
  while (last >= 0 && !rungs_[last].time) --last;
  const auto gain_at = [&](int at) -> std::optional<Seconds> {
    if (at < 1) return std::nullopt;
    const std::optional<Seconds>& before = rungs_[at - 1].time;
    const std::optional<Seconds>& after = rungs_[at].time;
    return before && after ? std::optional(*before - *after) : std::nullopt;
  };
  const std::optional<Seconds> gain = gain_at(last);
  // A lane that sends in turns takes a whole batch through each step, so the trend starts there.
  if (!gain || is_cheap(rung) ||
      (count_->sends_in_turns() && rungs_[last].slices <= slices_per_batch))
    return {};
  const std::optional<Seconds> earlier = gain_at(last - 1);
  const double decay = earlier && *earlier > Seconds{}
                           ? std::clamp((*gain / *earlier) + margin, least_decay, most_decay)
                           : most_decay;
  const double more = decay * (1 - std::pow(decay, rung - last)) / (1 - decay);
  return rungs_[last].time.value_or(Seconds{}) - (std::max(*gain, Seconds{}) * more);
}

bool SliceSearch::may_gain_from(int first, int end, Seconds rival) {
  for (int rung = first; rung < end; ++rung) {
    const Seconds to_beat = is_dear(rung) ? rival * worthwhile / worthwhile_if_dear : rival;
    if (gains(std::max(rungs_[rung].floor, forecast(rung)), to_beat) &&
        gains(sharp_floor(rung), to_beat))
      return true;
  }
  return false;
}

void SliceSearch::simulate(int rung) {
  Job job = job_;
  job.slices = rungs_[rung].slices;
  Simulation done;
  try {
    done = simulate_here(job, *fabric_, *profile_, driver_);
  } catch (const InputError&) {  // it is too much work
    if (rung <= start_) throw;
    affordable_ = rung;
    return;
  }
  rungs_[rung].time = done.time;
  effort_of_a_slice_ = static_cast<double>(done.effort) / job.slices;
  if (done.time <
      best_.time * (job.slices < best_.slices ? 1 + rounding_error : 1 - rounding_error))
    best_ = {done.time, job.slices};
  if (static_cast<double>(done.effort) * 2 > limit_for(*job.schedule).effort)
    affordable_ = std::min(affordable_, rung + 1);
}

SliceSearch::Outcome SliceSearch::run(Seconds rival) {
  const auto to_beat = [&] { return std::min(rival, best_.time); };
  simulate(start_);
  for (int rung = start_ + 1; may_gain_from(rung, affordable_, to_beat()); ++rung) simulate(rung);
  for (int rung = start_ - 1; rung >= 0; --rung) {
    const bool falling = best_.slices == rungs_[rung + 1].slices;
    if ((falling || is_cheap(rung)) && may_gain_from(rung, rung + 1, to_beat())) simulate(rung);
  }
  return best_;
}

bool SliceSearch::cut_short(Seconds time) {
  return may_gain_from(affordable_, static_cast<int>(rungs_.size()), time);
}

}  // namespace collsim
