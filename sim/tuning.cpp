#include "sim/tuning.hpp"

#include <algorithm>

#include "sim/simulate.hpp"

namespace collsim {
namespace {

struct Traffic {
  double messages = 0;
  double bytes = 0;
  Seconds busiest_link{};  ///< no slicing can beat this
};

Traffic traffic_of(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                   Bytes size) {
  const double chunk =
      static_cast<double>(schedule.shape.block_size(size).count) / schedule.chunks_per_block;
  Traffic traffic;
  IdVector<LinkId, double> load(fabric.links().size(), 0.0);
  for (const Program& program : schedule.programs) {
    for (const Lane& lane : program.lanes) {
      for (int index = 0; index < lane.size(); ++index) {
        const Step step = lane.step(index);
        if (!step.send.valid()) continue;
        const double bytes = chunk * chunk_count(step.payload());
        traffic.messages += 1;
        traffic.bytes += bytes;
        for (const LinkId link : schedule.connections[step.send].path) load[link] += bytes;
      }
    }
  }
  for (const LinkId link : load.ids()) {
    const Seconds busy(load[link] / profile.usable_bandwidth(fabric.link(link)).bytes_per_second());
    traffic.busiest_link = std::max(traffic.busiest_link, busy);
  }
  return traffic;
}

Timing best_slicing(const Schedule& schedule, const Traffic& traffic, const Fabric& fabric,
                    const Profile& profile, Bytes size) {
  constexpr int growth = 4;
  constexpr int most_slices = 1024;
  constexpr double least_message_bytes = 4096;
  constexpr double worthwhile = 0.015;  // of the time
  // About a second's work for one simulation at 1 GiB, and more where deep pipelines pay more.
  const double allowance = std::clamp(static_cast<double>(size.count) / (1 << 30), 0.25, 8.0);
  const double most_messages = 250'000 * allowance;
  const double most_effort = 8'000'000 * allowance;

  Simulation last = simulate(schedule, fabric, profile, size, 1);
  Timing best{last.time, 1};
  Seconds hoped_gain = best.time;
  for (int slices = growth; slices <= most_slices && traffic.messages > 0; slices *= growth) {
    hoped_gain = std::min(hoped_gain, best.time - profile.launch - traffic.busiest_link);
    if (hoped_gain < best.time * worthwhile ||
        traffic.bytes / (traffic.messages * slices) < least_message_bytes) {
      break;
    }
    if (traffic.messages * slices > most_messages ||
        static_cast<double>(last.effort) * growth > most_effort) {
      best.search_cut_short = true;
      break;
    }
    last = simulate(schedule, fabric, profile, size, slices);
    if (last.time >= best.time * (1 - 1e-9)) break;
    hoped_gain = (best.time - last.time) / growth;  // filling a pipeline takes 1 / slices
    best = {last.time, slices};
  }
  return best;
}

}  // namespace

Timing simulate_best(std::span<const Schedule> candidates, const Fabric& fabric,
                     const Profile& profile, Bytes size, int slices) {
  Timing best{Seconds::max()};
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const Traffic traffic = traffic_of(candidates[i], fabric, profile, size);
    if (profile.launch + traffic.busiest_link >= best.time) continue;
    const Timing timing =
        slices == automatic
            ? best_slicing(candidates[i], traffic, fabric, profile, size)
            : Timing{simulate(candidates[i], fabric, profile, size, slices).time, slices};
    if (timing.time < best.time * (1 - 1e-9)) {
      best = timing;
      best.schedule = i;
    }
  }
  return best;
}

}  // namespace collsim
