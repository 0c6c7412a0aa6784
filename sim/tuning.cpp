#include "sim/tuning.hpp"

#include <algorithm>
#include <tuple>

#include "sim/simulate.hpp"

namespace collsim {
namespace {

struct Traffic {
  double messages = 0;
  double bytes = 0;
  Seconds busiest_link{};  ///< no slicing can beat this
  /// Of the lane that is busy longest with one slice: what it pays for each slice, and for its
  /// bytes.
  Seconds lane_overhead{};
  Seconds lane_transfer{};

  Seconds least_time(int slices) const {
    return std::max(busiest_link, (lane_overhead * slices) + lane_transfer);
  }
};

Traffic traffic_of(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                   Bytes size) {
  const double chunk =
      static_cast<double>(schedule.shape.block_size(size).count) / schedule.chunks_per_block;
  Traffic traffic;
  IdVector<LinkId, double> load(fabric.links().size(), 0.0);
  IdVector<ConnectionId, std::pair<Seconds, double>> costs;  // of a message, and of a byte
  for (const Connection& connection : schedule.connections) {
    Bandwidth narrowest = max_bandwidth;
    for (const LinkId link : connection.path)
      narrowest = std::min(narrowest, profile.usable_bandwidth(fabric.link(link)));
    costs.add({profile.per_message(fabric, connection.path), 1 / narrowest.bytes_per_second()});
  }
  for (const Program& program : schedule.programs) {
    for (const Lane& lane : program.lanes) {
      Seconds overhead{};
      Seconds transfer{};
      for (int index = 0; index < lane.size(); ++index) {
        const Step step = lane.step(index);
        if (!step.send.valid()) continue;
        const double bytes = chunk * chunk_count(step.payload());
        traffic.messages += 1;
        traffic.bytes += bytes;
        for (const LinkId link : schedule.connections[step.send].path) load[link] += bytes;
        overhead += costs[step.send].first;
        transfer += Seconds(bytes * costs[step.send].second);
      }
      if (overhead > Seconds{} &&
          overhead + transfer > traffic.lane_overhead + traffic.lane_transfer) {
        traffic.lane_overhead = overhead;
        traffic.lane_transfer = transfer;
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
    hoped_gain = std::min(hoped_gain, best.time - profile.launch - traffic.least_time(slices));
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
  struct Trial {
    std::size_t schedule;
    int protocol;
    Traffic traffic;
    Seconds least_time;
  };
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    for (int protocol = 0; protocol < std::max(static_cast<int>(profile.protocols.size()), 1);
         ++protocol) {
      const Profile& costs = profile.under(protocol);
      if (!profile.protocols.empty() && costs.for_switches == candidates[i].switches.empty())
        continue;
      const Traffic traffic = traffic_of(candidates[i], fabric, costs, size);
      trials.push_back(
          {i, protocol, traffic, costs.launch + traffic.least_time(std::max(slices, 1))});
    }
  }
  // The most promising protocol goes first, so that its time rules the others out.
  if (!profile.protocols.empty()) {
    std::ranges::sort(trials, {}, [](const Trial& one) {
      return std::tuple(one.least_time, one.schedule, one.protocol);
    });
  }
  Timing best{Seconds::max()};
  for (const Trial& trial : trials) {
    if (trial.least_time >= best.time) continue;
    const Schedule& schedule = candidates[trial.schedule];
    const Profile& costs = profile.under(trial.protocol);
    const Timing timing =
        slices == automatic ? best_slicing(schedule, trial.traffic, fabric, costs, size)
                            : Timing{simulate(schedule, fabric, costs, size, slices).time, slices};
    if (timing.time < best.time * (1 - 1e-9)) {
      best = timing;
      best.schedule = trial.schedule;
      best.protocol = trial.protocol;
    }
  }
  return best;
}

}  // namespace collsim
