#include "sim/model/job_costs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "algorithms/symmetry/folding.hpp"

namespace collsim {

// A connection is packed as its sender, its receiver and whether it crosses the network, so that
// sorting millions of them is quick.
void JobScaleCounter::add(Rank from, Rank to, bool crosses_network) {
  connections_.push_back((static_cast<std::uint64_t>(from.value) << 32) +
                         (static_cast<std::uint64_t>(to.value) << 1) + (crosses_network ? 1 : 0));
}

JobScale JobScaleCounter::count() && {
  std::ranges::sort(connections_);
  connections_.erase(std::ranges::unique(connections_).begin(), connections_.end());
  JobScale scale{.personalised = is_personalised(shape_.collective),
                 .all_pairs = is_all_pairs(shape_.collective)};
  for (auto next = connections_.begin(); next != connections_.end();) {
    const std::uint64_t from = *next >> 32;
    int near = 0;
    int far = 0;
    for (; next != connections_.end() && *next >> 32 == from; ++next)
      ++((*next & 1) == 0 ? near : far);
    if (std::cmp_greater_equal(from, shape_.ranks)) {
      scale.nvls = scale.nvls || near > 0;
    } else {
      scale.peers = std::max(scale.peers, near);
      scale.network_peers = std::max(scale.network_peers, far);
      scale.network_senders += far > 0 ? 1 : 0;
    }
  }
  return scale;
}

JobScale job_scale(const Schedule& schedule, const PathKinds& kinds) {
  JobScaleCounter counter(schedule.shape);
  for (const ConnectionId id : schedule.connections.ids()) {
    const Connection& connection = schedule.connections[id];
    counter.add(connection.from, connection.to, kinds.crosses_network(id));
  }
  JobScale scale = std::move(counter).count();
  if (schedule.as_written) scale.nvls = false;  // it stages only what its own steps copy
  if (schedule.folding) scale.network_senders *= schedule.folding->copies();
  return scale;
}

JobCosts job_costs(const JobScale& scale, const Profile& profile, Bytes size, double slices) {
  constexpr double half_crowded_bytes = 32 << 10;  // fill one thread block
  constexpr int launched_peers = 4;                // a launch covers those of a double binary tree
  constexpr double leaf_ports = 32;
  const auto doublings = [](double ratio) { return ratio > 1 ? std::log2(ratio) : 0; };
  const ScaleCosts& costs = profile.scale;
  const auto bytes = static_cast<double>(size.count);
  JobCosts job{scale.personalised ? costs.pairs_launch.value_or(profile.launch) : profile.launch};
  job.launch *= 1 + (costs.crowding * bytes / (bytes + half_crowded_bytes));
  // Inside a box, the loss comes from many peers that meet at each GPU.
  if (scale.personalised && scale.network_senders > 0)
    job.stretch /= costs.network_pairs_share;
  else if (scale.all_pairs)
    job.stretch /= costs.pairs_share;
  job.launch += (costs.per_peer * std::max(scale.peers - launched_peers, 0)) +
                (costs.per_network_peer * std::max(scale.network_peers - launched_peers, 0));
  // The first slice is copied into the switch's buffers, and the last one out of them.
  if (scale.nvls && costs.staging_rate)
    job.launch +=
        Seconds(2 * bytes / std::max(slices, 1.0) / costs.staging_rate->bytes_per_second());
  job.stretch *= 1 + (costs.network_loss * doublings(scale.network_senders / leaf_ports));
  job.stretch = std::max(job.stretch, 1.0);
  return job;
}

}  // namespace collsim
