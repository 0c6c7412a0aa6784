#include "sim/model/schedule_protocols.hpp"

#include <algorithm>

#include "algorithms/ll128_paths.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {

bool may_use_ll128(const Schedule& schedule, const Fabric& fabric, const Profile& profile) {
  if (std::ranges::count(profile.protocols, "ll128", &Profile::name) == 0) return false;
  if (!schedule.protocol.empty()) return lower(schedule.protocol) == "ll128";
  Ll128Paths paths(fabric);
  return std::ranges::all_of(schedule.connections, [&](const Connection& connection) {
    return paths.obstacle(connection.path).empty();
  });
}

std::vector<int> protocols_for(const Schedule& schedule, const Profile& profile, bool ll128) {
  if (profile.protocols.empty()) return {0};
  const std::string needed = lower(schedule.protocol);
  std::vector<int> protocols;
  for (int number = 0; number < std::ssize(profile.protocols); ++number) {
    const Profile& costs = profile.protocols[number];
    if (costs.for_switches != schedule.switches.empty() &&
        (needed.empty() || needed == lower(costs.name)))
      protocols.push_back(number);
  }
  if (protocols.empty()) {
    throw InputError("it runs under {}, which profile {} does not allow",
                     needed.empty() ? "a protocol" : "protocol " + schedule.protocol, profile.name);
  }
  if (!ll128 && protocols.size() > 1)
    std::erase_if(protocols, [&](int number) { return profile.protocols[number].name == "ll128"; });
  return protocols;
}

}  // namespace collsim
