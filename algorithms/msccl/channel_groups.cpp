#include "algorithms/msccl/channel_groups.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace collsim::msccl {
namespace {

/// The connection that the lane sends on, or receives from. Invalid unless there is exactly one.
ConnectionId sole_connection(const Lane& lane, ConnectionId Step::* end) {
  ConnectionId found;
  for (int i = 0; i < lane.size(); ++i) {
    const ConnectionId id = lane.step(i).*end;
    if (!id.valid()) continue;
    if (found.valid() && id != found) return {};
    found = id;
  }
  return found;
}

}  // namespace

ChannelGroups::ChannelGroups(const Schedule& schedule, const Planes& planes)
    : forward_to(schedule.connections.size()) {
  IdVector<ConnectionId, std::set<std::pair<Rank, Rank>>> pairs;
  for (const ConnectionId id : schedule.connections.ids()) {
    const Connection& connection = schedule.connections[id];
    representative.add(id);
    plane.add(planes.of(connection.path));
    members.add({id});
    pairs.add({std::pair(connection.from, connection.to)});
  }
  const auto join = [&](ConnectionId large, ConnectionId small) {
    if (large == small) return true;
    if (members[large].size() < members[small].size()) std::swap(large, small);
    const bool planes_differ =
        plane[large] != plane[small] && std::min(plane[large], plane[small]) != Planes::none;
    if (planes_differ ||
        std::ranges::any_of(pairs[small], [&](auto pair) { return pairs[large].contains(pair); })) {
      return false;
    }
    plane[large] = std::max(plane[large], plane[small]);
    pairs[large].merge(pairs[small]);
    for (const ConnectionId id : std::exchange(members[small], {})) {
      representative[id] = large;
      members[large].push_back(id);
    }
    return true;
  };
  for (const Program& program : schedule.programs) {
    for (const Lane& lane : program.lanes) {
      const ConnectionId in = sole_connection(lane, &Step::receive);
      const ConnectionId out = sole_connection(lane, &Step::send);
      if (in.valid() && out.valid() && join(representative[in], representative[out]))
        forward_to[in] = out;
    }
  }
}

}  // namespace collsim::msccl
