#include "sim/model/link_capacities.hpp"

#include <algorithm>

#include "algorithms/layout/rerouting.hpp"
#include "sim/model/bottlenecks.hpp"

namespace collsim {
namespace {

/// For the lead link of each pool (see Striping), the bytes that each protocol sends over the pool.
using Loads = std::map<LinkId, std::map<int, double>>;

Loads loads_of(std::span<const Job> jobs, const Striping& striping) {
  Loads loads;
  for (const Job& job : jobs) {
    const IdVector<ConnectionId, double> bytes = bytes_sent(*job.schedule, job.size);
    for (const ConnectionId id : bytes.ids()) {
      if (bytes[id] <= 0) continue;
      for (const auto [link, share] : striping.pool_shares(job.schedule->connections[id].path))
        loads[link][job.protocol] += share * bytes[id];
    }
  }
  return loads;
}

}  // namespace

LinkCapacities::LinkCapacities(std::span<const Job> jobs, const Fabric& fabric,
                               const Striping& striping, const Profile& profile)
    : capacities_(usable_bandwidths(fabric, striping, profile.under(jobs.front().protocol))) {
  if (std::ranges::count(jobs, jobs.front().protocol, &Job::protocol) == std::ssize(jobs)) return;
  for (const auto& [link, by_protocol] : loads_of(jobs, striping)) {
    const Link pool = striping.pooled(link);
    const auto bandwidth_alone = [&](int protocol) {
      return profile.under(protocol).usable_bandwidth(pool);
    };
    capacities_[link] = bandwidth_alone(by_protocol.begin()->first);
    if (by_protocol.size() == 1) continue;
    // The link is busy for as long as it would be if the protocols took turns.
    double all_bytes = 0;
    double busy = 0;
    for (const auto& [protocol, bytes] : by_protocol) {
      all_bytes += bytes;
      busy += bytes / bandwidth_alone(protocol).gigabytes_per_second();
    }
    capacities_[link] = gigabytes_per_second(all_bytes / busy);
    for (const auto& [protocol, bytes] : by_protocol) {
      if (bandwidth_alone(protocol) < capacities_[link])
        caps_[{link, protocol}] = capacities_.add(bandwidth_alone(protocol));
    }
  }
}

Path LinkCapacities::with_caps(Path path, int protocol) const {
  for (std::size_t hop = 0, hops = caps_.empty() ? 0 : path.size(); hop < hops; ++hop) {
    if (const auto cap = caps_.find({path[hop], protocol}); cap != caps_.end())
      path.push_back(cap->second);
  }
  return path;
}

}  // namespace collsim
