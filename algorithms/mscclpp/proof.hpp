// Proves an MSCCL++ plan right under the runtime's one-sided rules. See docs/runtimes.md.
#pragma once

#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {

/// Proves that the plan computes its collective under every timing, call after call. Returns its
/// root, which is found if the plan does not state it. Throws a ScheduleFault that names the
/// operation at fault.
Rank prove(const Document& plan);

}  // namespace collsim::mscclpp
