#include "sim/tuning.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "sim/isolation.hpp"
#include "sim/longest_path.hpp"
#include "topologies/error.hpp"

namespace collsim {
namespace {

constexpr int growth = 4;  // of the slices, from one try to the next
constexpr double rounding_error = 1e-9;

/// On one simulation of the search for slices. It grows with the size, as deep pipelines pay more.
struct WorkLimit {
  explicit WorkLimit(Bytes size)
      : allowance(std::clamp(static_cast<double>(size.count) / (1 << 30), 0.25, 8.0)) {}
  double allowance;
  double messages = 250'000 * allowance;
  double effort = 8'000'000 * allowance;
};

}  // namespace

Tuner::Tuner(std::span<const Schedule> candidates, const Fabric& fabric, const Profile& profile,
             SimGridDriver driver)
    : candidates_(candidates), fabric_(&fabric), profile_(&profile), driver_(driver) {
  for (const Schedule& schedule : candidates) counts_.emplace_back(schedule, fabric);
}

Timing Tuner::best_slicing(const Schedule& schedule, const Traffic& traffic, const Profile& costs,
                           Bytes size) const {
  constexpr int most_slices = 1024;
  constexpr double least_message_bytes = 4096;
  constexpr double worthwhile = 0.015;  // of the time
  const WorkLimit limit(size);

  Simulation last = simulate_here({&schedule, size, 1}, *fabric_, costs, driver_);
  Timing best{last.time, 1};
  Seconds hoped_gain = best.time;
  for (int slices = growth; slices <= most_slices && traffic.messages > 0; slices *= growth) {
    hoped_gain = std::min(hoped_gain, best.time - costs.launch - traffic.least_time(slices));
    if (hoped_gain < best.time * worthwhile ||
        traffic.bytes / (traffic.messages * slices) < least_message_bytes) {
      break;
    }
    if (traffic.messages * slices > limit.messages ||
        static_cast<double>(last.effort) * growth > limit.effort) {
      best.search_cut_short = true;
      break;
    }
    last = simulate_here({&schedule, size, slices}, *fabric_, costs, driver_);
    if (last.time >= best.time * (1 - rounding_error)) break;
    hoped_gain = (best.time - last.time) / growth;  // filling a pipeline takes 1 / slices
    best = {last.time, slices};
  }
  return best;
}

struct Tuner::Trial {
  std::size_t schedule;
  int protocol;
  Traffic traffic;
  Seconds least_time;
  Seconds floor{};  ///< a closer limit, where it is worth finding
  std::optional<Timing> timing{};
};

std::vector<Tuner::Trial> Tuner::trials(Bytes size, int slices) const {
  const Profile& profile = *profile_;
  std::vector<Trial> all;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    for (int protocol = 0; protocol < std::max(static_cast<int>(profile.protocols.size()), 1);
         ++protocol) {
      const Profile& costs = profile.under(protocol);
      if (!profile.protocols.empty() && costs.for_switches == candidates_[i].switches.empty())
        continue;
      const Traffic traffic = counts_[i].at(costs, size);
      all.push_back({i, protocol, traffic, costs.launch + traffic.least_time(std::max(slices, 1))});
    }
  }
  // The most promising protocol goes first, so that its time rules the others out.
  if (!profile.protocols.empty()) {
    std::ranges::sort(all, {}, [](const Trial& one) {
      return std::tuple(one.least_time, one.schedule, one.protocol);
    });
  }
  return all;
}

Timing Tuner::time_of(const Trial& trial, Bytes size, int slices) const {
  const Schedule& schedule = candidates_[trial.schedule];
  const Profile& costs = profile_->under(trial.protocol);
  Timing timing =
      slices == automatic
          ? best_slicing(schedule, trial.traffic, costs, size)
          : Timing{simulate_here({&schedule, size, slices}, *fabric_, costs, driver_).time, slices};
  timing.schedule = trial.schedule;
  timing.protocol = trial.protocol;
  return timing;
}

// A long ring spends its time in latency, which least_time leaves out. Its chain of steps is far
// cheaper to follow than its sharing, and mostly leaves one protocol worth simulating.
void Tuner::screen(std::vector<Trial>& trials, Bytes size, int slices) const {
  std::vector<Trial*> screened;
  for (Trial& trial : trials) {
    const Schedule& schedule = candidates_[trial.schedule];
    const bool cannot_slice = trial.traffic.messages * growth > WorkLimit(size).messages;
    if (cannot_slice && has_long_lanes(schedule) &&
        may_share(schedule, *fabric_, profile_->under(trial.protocol))) {
      trial.floor = unhindered_time({&schedule, size, std::max(slices, 1)}, *fabric_,
                                    profile_->under(trial.protocol))
                        .value_or(Seconds{});
      screened.push_back(&trial);
    }
  }
  if (screened.empty()) return;
  Trial& first = **std::ranges::min_element(
      screened, {}, [](const Trial* trial) { return std::max(trial->floor, trial->least_time); });
  first.timing = time_of(first, size, slices);
  const Seconds too_slow = first.timing->time * (1 + (100 * rounding_error));
  // least_time takes all chunks to be equal, so a time can be a few bytes' worth below it.
  std::erase_if(trials, [&](const Trial& trial) {
    return !trial.timing && std::max(trial.floor, trial.least_time) > too_slow;
  });
}

Timing Tuner::best(Bytes size, int slices) const {
  std::vector<Trial> left = trials(size, slices);
  if (driver_ == SimGridDriver::fastest && left.size() > 1) screen(left, size, slices);
  Timing best{Seconds::max()};
  for (const Trial& trial : left) {
    if (!trial.timing && trial.least_time >= best.time) continue;
    const Timing timing = trial.timing ? *trial.timing : time_of(trial, size, slices);
    if (timing.time < best.time * (1 - rounding_error)) best = timing;
  }
  if (best.time == Seconds::max()) throw RunError("no protocol of the profile gave it a time");
  return best;
}

Timing simulate_best(std::span<const Schedule> candidates, const Fabric& fabric,
                     const Profile& profile, Bytes size, int slices) {
  return run_isolated([&] { return Tuner(candidates, fabric, profile).best(size, slices); });
}

}  // namespace collsim
