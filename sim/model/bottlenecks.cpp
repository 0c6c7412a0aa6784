#include "sim/model/bottlenecks.hpp"

#include <algorithm>
#include <tuple>

namespace collsim {

IdVector<LinkId, Bandwidth> usable_bandwidths(const Fabric& fabric, const Striping& striping,
                                              const Profile& profile) {
  IdVector<LinkId, Bandwidth> capacity;
  for (const LinkId link : fabric.links().ids())
    capacity.add(profile.usable_bandwidth(striping.pooled(link)));
  return capacity;
}

// A link never limits if all its paths also cross a few other links that together carry no
// more than it does. Links are dropped one at a time, so those that vouch for one still bind.
std::vector<Path> possible_bottlenecks(std::vector<Path> paths,
                                       const IdVector<LinkId, Bandwidth>& capacity) {
  IdVector<LinkId, std::vector<int>> users(capacity.size());
  for (int user = 0; user < std::ssize(paths); ++user) {
    for (const LinkId link : paths[user]) users[link].push_back(user);
  }

  IdVector<LinkId, LinkId> covering(capacity.size());  // the last link that each has vouched for
  const auto covered = [&](LinkId link) {
    if (std::ranges::adjacent_find(users[link]) != users[link].end()) return false;  // a loop
    Bandwidth total;
    for (const int user : users[link]) {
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
    for (const int user : users[link]) std::erase(paths[user], link);
  }
  return paths;
}

}  // namespace collsim
