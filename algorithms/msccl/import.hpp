#pragma once

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

/// The document's program, with a lane for each block, and paths only where it has hints. It is
/// verified in place and out of place, as far as it claims to run so, and the schedule is the one
/// that `in_place` asks for if there is a choice. Throws a ScheduleFault that names the rank, block
/// and step at fault.
Schedule verified_schedule(const Document& document, bool in_place = false);

/// The one root that a broadcast or a reduce is written for. Other collectives have none.
Rank root_of(const Document& document);

}  // namespace collsim::msccl
