#include "cli/flags/nccl_flags.hpp"

#include "base/text.hpp"
#include "cli/console.hpp"
#include "sim/nccl/protocols.hpp"

namespace collsim::cli {

NcclLayout find_layout_and_print_assumptions(const Problem& problem) {
  NcclLayout layout = find_layout(problem);
  for (const std::string& sentence : layout.assumptions) print_assumption(sentence);
  return layout;
}

Flag nccl_profile_flag() {
  return Flag{"profile", 0, "PROFILE", "nccl for NCCL's usual costs, ideal for none, or a file",
              "nccl"}
      .with_choices({"nccl", "ideal"});
}

Profile nccl_profile_from(const Arguments& arguments, const Fabric& fabric,
                          const NcclLayout& layout) {
  const std::string name = lower(arguments.value("profile"));
  if (name == "nccl" || name == "auto")
    return with_protocols(builtin_nccl_profile(layout.generation), fabric);
  return at_place("--profile", [&] { return resolve_profile(arguments.value("profile"), fabric); });
}

}  // namespace collsim::cli
