#include "sim/model/schedule_protocols.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {

std::vector<int> protocols_for(const Schedule& schedule, const Profile& profile) {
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
  return protocols;
}

}  // namespace collsim
