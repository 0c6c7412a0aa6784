// Finds the deadlocks that appear only when a runtime splits steps into several messages.
#pragma once

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

/// The verifier treats each step as one message, but a runtime splits a step that overflows a FIFO
/// slot. Throws a ScheduleFault if the document then deadlocks at the greatest size that it claims.
/// The document must have passed the verifier.
void check_split_messages(const Document& document);

}  // namespace collsim::msccl
