#include "sim/tuning.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "sim/model/job.hpp"
#include "sim/model/schedule_protocols.hpp"
#include "sim/search/slice_search.hpp"

namespace collsim {
namespace {

/// The slice search for one schedule under one protocol.
struct Trial {
  std::size_t schedule;
  int protocol;
  SliceSearch search;
  bool done = false;
};

/// The unfinished trial with the least lower bound, or null if no trial can improve on `incumbent`.
Trial* most_promising(std::vector<Trial>& trials, Seconds incumbent) {
  Trial* found = nullptr;
  for (Trial& trial : trials) {
    if (trial.done || !trial.search.is_worth_trying(trial.search.lower_bound(), incumbent))
      continue;
    if (found == nullptr || trial.search.lower_bound() < found->search.lower_bound())
      found = &trial;
  }
  return found;
}

}  // namespace

Tuner::Tuner(std::span<const Schedule> candidates, const Fabric& fabric, const Profile& profile,
             SimGridDriver driver)
    : profile_(&profile) {
  candidates_.reserve(candidates.size());
  for (const Schedule& schedule : candidates) {
    candidates_.emplace_back(schedule, fabric, driver);
    may_use_ll128_.push_back(may_use_ll128(schedule, fabric, profile));
  }
}

Timing Tuner::best(Bytes size, int slices) const {
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    const Schedule& schedule = candidates_[i].schedule();
    if (i > 0 && !suits(schedule, size)) continue;
    const int own = slices == automatic ? schedule.own_slices(size).value_or(automatic) : slices;
    for (const int protocol : protocols_for(schedule, *profile_, may_use_ll128_[i]))
      trials.push_back(
          {i, protocol, {{&schedule, size, own, {}, protocol}, candidates_[i], *profile_}});
  }
  if (trials.empty()) throw InputError("there is no schedule to simulate");
  const bool has_choice = trials.size() > 1 || trials.front().search.has_choice();
  Timing best{Seconds::max()};
  while (Trial* trial = most_promising(trials, best.time)) {
    if (has_choice && trial->search.refine_lower_bound()) continue;
    for (const Trial& other : trials) {
      if (other.done) trial->search.learn_from(other.search);
    }
    trial->done = true;
    const SliceSearch::Outcome outcome = trial->search.run(best.time);
    if (outcome.time < best.time * (1 - rounding_error))
      best = {outcome.time,           outcome.slices,      false, trial->schedule, trial->protocol,
              outcome.rounded_chunks, outcome.steady_state};
  }
  best.search_cut_short =
      std::ranges::any_of(trials, [&](Trial& trial) { return trial.search.cut_short(best.time); });
  return best;
}

Timing simulate_best(std::span<const Schedule> candidates, const Fabric& fabric,
                     const Profile& profile, Bytes size, int slices, SimGridDriver driver) {
  return run_isolated(
      [&] { return Tuner(candidates, fabric, profile, driver).best(size, slices); });
}

}  // namespace collsim
