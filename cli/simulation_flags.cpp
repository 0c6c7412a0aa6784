#include "cli/simulation_flags.hpp"

#include <algorithm>

#include "algorithms/msccl/placement.hpp"
#include "cli/output.hpp"
#include "sim/isolation.hpp"
#include "topologies/error.hpp"

namespace collsim::cli {

Flag profile_flag() {
  return {"profile", 0, "PROFILE",
          "software costs: ideal for none, nccl, or a file; auto is nccl for real GPUs", "auto"};
}

Profile profile_from(const Arguments& arguments, const Fabric& fabric) {
  Profile profile =
      at_place("--profile", [&] { return resolve_profile(arguments.one("profile"), fabric); });
  // A misspelt class would otherwise cost nothing, silently.
  for (const auto& entry : profile.classes) {
    if (std::ranges::count(fabric.links(), entry.first, &Link::link_class) > 0) continue;
    tell(fmt::format("collsim: note: the profile has costs for class \"{}\", which no link has\n",
                     entry.first));
  }
  return profile;
}

Flag jobs_flag() {
  return {"jobs", 'j', "N", "simulations at once (default: one for each core, up to 16)"};
}

int jobs_from(const Arguments& arguments) {
  return at_place("--jobs", [&] {
    return arguments.has("jobs") ? parse_integer(arguments.one("jobs"), 1, 512)
                                 : std::min(usable_cores(), 16);
  });
}

std::vector<std::string> simulation_inputs(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.values.at("profile");
  inputs.push_back(arguments.operand);
  for (const std::string& spec : arguments.values.at("algorithm"))
    inputs.push_back(msccl::file_of(spec).value_or(""));
  return inputs;
}

}  // namespace collsim::cli
