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

// A link is redundant if all its paths also cross other links whose total capacity is at most its
// own. Links are removed one at a time, so the links that cover a removed link still constrain.
std::vector<Path> possible_bottlenecks(std::vector<Path> paths,
                                       const IdVector<LinkId, Bandwidth>& capacity) {
  IdVector<LinkId, std::vector<int>> users(capacity.size());
  for (int user = 0; user < std::ssize(paths); ++user) {
    for (const LinkId link : paths[user]) users[link].push_back(user);
  }

  IdVector<LinkId, LinkId> covering(capacity.size());  // the last link that each link covered
  const auto is_redundant = [&](LinkId link) {
    if (std::ranges::adjacent_find(users[link]) != users[link].end()) return false;  // a loop
    Bandwidth total;
    for (const int user : users[link]) {
      const Path& path = paths[user];
      if (std::ranges::any_of(path, [&](LinkId other) { return covering[other] == link; }))
        continue;
      if (path.size() == 1) return false;
      // Take the narrowest link, and break ties by the number of paths that it covers.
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
    if (!is_redundant(link)) continue;
    for (const int user : users[link]) std::erase(paths[user], link);
  }
  return paths;
}

}  // namespace collsim
