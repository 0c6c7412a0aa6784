#include "sim/bottlenecks.hpp"

#include <algorithm>
#include <tuple>

namespace collsim {

// A link never limits if all its connections also cross a few other links that together carry no
// more than it does. Links are dropped one at a time, so those that vouch for one still bind.
IdVector<ConnectionId, Path> possible_bottlenecks(const Schedule& schedule, const Fabric& fabric,
                                                  const Profile& profile) {
  IdVector<LinkId, Bandwidth> capacity;
  for (const Link& link : fabric.links()) capacity.add(profile.usable_bandwidth(link));
  IdVector<ConnectionId, Path> paths;
  IdVector<LinkId, std::vector<ConnectionId>> users(capacity.size());
  for (const Connection& connection : schedule.connections) {
    const ConnectionId id = paths.add(connection.path);
    for (const LinkId link : connection.path) users[link].push_back(id);
  }

  IdVector<LinkId, LinkId> covering(capacity.size());  // the last link that each has vouched for
  const auto covered = [&](LinkId link) {
    if (std::ranges::adjacent_find(users[link]) != users[link].end()) return false;  // a loop
    Bandwidth total;
    for (const ConnectionId user : users[link]) {
      const Path& path = paths[user];
      if (std::ranges::any_of(path, [&](LinkId other) { return covering[other] == link; }))
        continue;
      if (path.size() == 1) return false;
      // The narrowest and, of those, the one that covers the most.
      const LinkId other = std::ranges::min(path, {}, [&](LinkId candidate) {
        return std::tuple(candidate == link, capacity[candidate], -std::ssize(users[candidate]));
      });
      covering[other] = link;
      total += capacity[other];
      if (total > capacity[link]) return false;
    }
    return true;
  };
  for (const LinkId link : users.ids()) {
    if (!covered(link)) continue;
    for (const ConnectionId user : users[link]) std::erase(paths[user], link);
  }
  return paths;
}

}  // namespace collsim
