// What MSCCL++ needs of the hosts that it runs on, whatever the plan computes.
#pragma once

#include <optional>
#include <string>

#include "algorithms/mscclpp/document.hpp"
#include "algorithms/problem.hpp"

namespace collsim::mscclpp {

/// Throws an InputError if the runtime could run no plan on these ranks.
void require_runtime_layout(const Problem& problem);

/// Throws an InputError if the plan's memory channels or thread blocks cannot work on these GPUs.
void require_plan_fits(const Document& plan, const Problem& problem);

/// Says what to set, if the ranks of a host would not get the NICs that were simulated.
std::optional<std::string> nic_note(const Problem& problem);

}  // namespace collsim::mscclpp
