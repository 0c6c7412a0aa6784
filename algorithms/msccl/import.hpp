// Imports an MSCCL document as a verified schedule. See docs/runtimes.md.
#pragma once

#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

/// Returns the document's program as a schedule, with one lane per block, and with paths only where
/// the document has hints. Verifies each placement (in place, out of place) that the document
/// claims. If it claims both, `in_place` selects the result. Throws a ScheduleFault that names the
/// rank, block and step at fault.
Schedule verified_schedule(const Document& document, bool in_place = false);

/// Returns the root that a broadcast or a reduce is written for. Invalid for other collectives.
Rank root_of(const Document& document);

}  // namespace collsim::msccl
