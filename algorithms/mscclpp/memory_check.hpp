// Follows a plan's data on symbols, and checks every access against those that it conflicts with.
#pragma once

#include "algorithms/mscclpp/ordering.hpp"

namespace collsim::mscclpp {

/// Throws a ScheduleFault if two accesses race, in one call or across calls; if a rank's input or
/// output is touched while its kernel is not running; or if an output is wrong.
void check_memory(const Document& plan, const Kernels& kernels, const Ordering& order);

}  // namespace collsim::mscclpp
