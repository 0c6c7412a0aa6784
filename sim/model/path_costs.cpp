#include "sim/model/path_costs.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "base/hashing.hpp"
#include "base/numbering.hpp"
#include "sim/nccl/link_classes.hpp"

namespace collsim {

bool is_intra_host(const Fabric& fabric, const Link& link) {
  const std::string& host = fabric.node(link.from).host;
  return !host.empty() && host == fabric.node(link.to).host;
}

bool crosses_network(const Fabric& fabric, const Path& path) {
  return std::ranges::any_of(path, [&](LinkId link) {
    return kind_of_link(fabric, fabric.link(link)) == LinkKind::network;
  });
}

bool starts_at_switch(const Fabric& fabric, const Path& path) {
  return !path.empty() &&
         fabric.node(fabric.link(path.front()).from).kind == NodeKind::network_switch;
}

PathKinds::PathKinds(const Schedule& schedule, const Fabric& fabric)
    : fabric_(&fabric),
      thread_blocks_(schedule.thread_blocks),
      point_to_point_(schedule.point_to_point),
      striping_(fabric) {
  std::map<std::tuple<Bandwidth, Seconds, std::string, bool>, int> link_types;
  IdVector<LinkId, int> link_type_of(fabric.links().size(), -1);
  const auto link_type = [&](LinkId id) {
    if (striping_.may_split()) return id.value;  // stripes depend on the exact links
    if (link_type_of[id] < 0) {
      const Link link = striping_.pooled(id);
      const bool in_host = is_intra_host(fabric, link);
      link_type_of[id] = link_types
                             .try_emplace({link.bandwidth, link.latency, link.link_class, in_host},
                                          link_types.size())
                             .first->second;
    }
    return link_type_of[id];
  };
  const auto hash = [&](const Connection* connection) {
    std::uint64_t sum = 0;
    for (const LinkId link : connection->path) sum = (sum * 1021) + link_type(link);
    return mix(sum, connection->path.size());
  };
  const auto same = [&](const Connection* a, const Connection* b) {
    return a->by_dma == b->by_dma &&
           std::ranges::equal(a->path, b->path, {}, link_type, link_type) &&
           (schedule.switches.empty() ||
            starts_at_switch(fabric, a->path) == starts_at_switch(fabric, b->path));
  };
  Numbering<const Connection*, decltype(hash), decltype(same)> paths(hash, same);
  kinds_.reserve(schedule.connections.size());
  for (const Connection& connection : schedule.connections) {
    kinds_.push_back(paths.number(&connection));
    if (kinds_.back() == std::ssize(representatives_)) representatives_.push_back(&connection);
  }
  for (const Connection* connection : representatives_)
    on_network_.push_back(collsim::crosses_network(fabric, connection->path));
}

std::vector<PathCosts> PathKinds::costs(const Profile& profile) const {
  std::vector<PathCosts> result;
  result.reserve(representatives_.size());
  for (const Connection* connection : representatives_) {
    const Path* path = &connection->path;
    const int blocks = connection->by_dma ? 0 : thread_blocks_;
    Bandwidth bottleneck = max_bandwidth;
    for (const auto [link, share] : striping_.pool_shares(*path)) {
      const Bandwidth bandwidth = profile.usable_bandwidth(striping_.pooled(link));
      if (share >= 1)
        bottleneck = std::min(bottleneck, bandwidth);
      else if (bottleneck * share > bandwidth)
        bottleneck = bandwidth * (1 / share);
    }
    const auto block_rate = profile.thread_block_rate(point_to_point_, on_network_[result.size()]);
    const bool channel_bound = block_rate && blocks > 0 && *block_rate * blocks < bottleneck;
    if (channel_bound) bottleneck = *block_rate * blocks;
    PathCosts own{profile.per_message(*fabric_, *path), profile.latency(*fabric_, *path),
                  bottleneck, channel_bound};
    if (profile.channel_rate && starts_at_switch(*fabric_, *path)) {
      own.per_message = {};
      own.latency = fabric_->latency(*path);
    } else if (profile.channel_rate && on_network_[result.size()]) {
      own.handover = std::exchange(own.per_message, Seconds{});
      own.latency += own.handover;
      if (blocks > 0) own.handover_rate = *profile.channel_rate * blocks;
    }
    result.push_back(own);
  }
  return result;
}

}  // namespace collsim
