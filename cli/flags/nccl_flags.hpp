// The inputs of the NCCL model, for `triage`, `predict` and `tune`.
#pragma once

#include "cli/command.hpp"
#include "sim/nccl/layout.hpp"
#include "sim/profile.hpp"

namespace collsim::cli {

/// Calls find_layout, and prints its assumptions on standard error.
NcclLayout find_layout_and_print_assumptions(const Problem& problem);

Flag nccl_profile_flag();
/// The profile that --profile names. The default is NCCL's usual costs, whatever the fabric.
Profile nccl_profile_from(const Arguments& arguments, const Fabric& fabric,
                          const NcclLayout& layout);

}  // namespace collsim::cli
