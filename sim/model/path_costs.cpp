#include "sim/model/path_costs.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "base/hashing.hpp"
#include "base/numbering.hpp"

namespace collsim {

PathKinds::PathKinds(const Schedule& schedule, const Fabric& fabric)
    : fabric_(&fabric), striping_(fabric) {
  std::map<std::tuple<Bandwidth, Seconds, std::string_view, bool>, int> wires;
  IdVector<LinkId, int> wire_of(fabric.links().size(), -1);
  const auto wire = [&](LinkId id) {
    if (striping_.any()) return id.value;  // a path's stripes depend on where it lies
    if (wire_of[id] < 0) {
      const Link& link = fabric.link(id);
      const bool in_host = fabric.node(link.from).host == fabric.node(link.to).host &&
                           !fabric.node(link.to).host.empty();
      wire_of[id] =
          wires.try_emplace({link.bandwidth, link.latency, link.link_class, in_host}, wires.size())
              .first->second;
    }
    return wire_of[id];
  };
  const auto hash = [&](const Path* path) {
    std::uint64_t sum = 0;
    for (const LinkId link : *path) sum = (sum * 1021) + wire(link);
    return mix(sum, path->size());
  };
  const auto same = [&](const Path* a, const Path* b) {
    return std::ranges::equal(*a, *b, {}, wire, wire);
  };
  Numbering<const Path*, decltype(hash), decltype(same)> paths(hash, same);
  kinds_.reserve(schedule.connections.size());
  for (const Connection& connection : schedule.connections) {
    kinds_.push_back(paths.number(&connection.path));
    if (kinds_.back() == std::ssize(examples_)) examples_.push_back(&connection.path);
  }
}

std::vector<PathCosts> PathKinds::costs(const Profile& profile) const {
  std::vector<PathCosts> result;
  result.reserve(examples_.size());
  for (const Path* path : examples_) {
    Bandwidth narrowest = max_bandwidth;
    for (const auto [link, share] : striping_.pool_shares(*path)) {
      const Bandwidth width = profile.usable_bandwidth(striping_.pooled(link));
      if (share >= 1)
        narrowest = std::min(narrowest, width);
      else if (narrowest * share > width)
        narrowest = width * (1 / share);
    }
    result.push_back(
        {profile.per_message(*fabric_, *path), profile.latency(*fabric_, *path), narrowest});
  }
  return result;
}

}  // namespace collsim
