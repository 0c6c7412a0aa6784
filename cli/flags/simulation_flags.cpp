#include "cli/flags/simulation_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/isolation.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"

namespace collsim::cli {

Flag profile_flag() {
  return Flag{"profile", 0, "PROFILE",
              "software costs: ideal for none, nccl, or a file; auto is nccl for real GPUs", "auto"}
      .with_choices({"auto", "ideal", "nccl"});
}

Profile profile_from(const Arguments& arguments, const Fabric& fabric) {
  Profile profile =
      at_place("--profile", [&] { return resolve_profile(arguments.value("profile"), fabric); });
  // A misspelt class would otherwise cost nothing, silently.
  for (const auto& entry : profile.classes) {
    if (std::ranges::count(fabric.links(), entry.first, &Link::link_class) > 0) continue;
    print_note(
        fmt::format("the profile has costs for class \"{}\", which no link has", entry.first));
  }
  return profile;
}

Flag no_shortcuts_flag() {
  return Flag{"no-shortcuts", 0, "",
              "give SimGrid every flow, to check a result; it is much slower"}
      .recorded_in_report();
}

SimGridDriver driver_from(const Arguments& arguments) {
  return arguments.has("no-shortcuts") ? SimGridDriver::supported : SimGridDriver::fastest;
}

Flag jobs_flag() {
  return {"jobs", 'j', "N", "simulations at once (default: one for each core, up to 16)"};
}

int jobs_from(const Arguments& arguments) {
  return arguments.read_if("jobs", integer_from(1, 512)).value_or(std::min(usable_cores(), 16));
}

std::vector<std::string> simulation_inputs(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.values.at("profile");
  inputs.push_back(arguments.operand);
  for (std::string& file : algorithm_files(arguments)) inputs.push_back(std::move(file));
  return inputs;
}

}  // namespace collsim::cli
