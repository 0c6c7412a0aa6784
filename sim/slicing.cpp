#include "sim/slicing.hpp"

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

}  // namespace

Timing simulate_best_slicing(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                             Bytes size) {
  constexpr int growth = 4;
  constexpr int most_slices = 1024;
  constexpr double least_message_bytes = 4096;
  constexpr double most_messages = 150'000;
  constexpr double worthwhile = 0.01;  // of the time

  const Traffic traffic = traffic_of(schedule, fabric, profile, size);
  Timing best{simulate(schedule, fabric, profile, size, 1), 1};
  Seconds hoped_gain = best.time;
  for (int slices = growth; slices <= most_slices && traffic.messages > 0; slices *= growth) {
    hoped_gain = std::min(hoped_gain, best.time - profile.launch - traffic.busiest_link);
    if (hoped_gain < best.time * worthwhile || traffic.messages * slices > most_messages ||
        traffic.bytes / (traffic.messages * slices) < least_message_bytes) {
      break;
    }
    const Seconds time = simulate(schedule, fabric, profile, size, slices);
    if (time >= best.time * (1 - 1e-9)) break;
    hoped_gain = (best.time - time) / growth;  // the time to fill a pipeline falls as 1 / slices
    best = {time, slices};
  }
  return best;
}

}  // namespace collsim
