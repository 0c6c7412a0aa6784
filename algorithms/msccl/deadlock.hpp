#pragma once

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

/// The verifier takes each step as one message, but a runtime cuts a step that overflows a slot
/// into several. Throws a ScheduleFault if the document, otherwise verified, then deadlocks at the
/// greatest size that it claims.
void check_split_messages(const Document& document);

}  // namespace collsim::msccl
