// Proves that calls of a plan can follow each other through one scratch buffer, at any of its
// sizes.
#pragma once

#include <vector>

#include "algorithms/mscclpp/call_order.hpp"

namespace collsim::mscclpp {

struct Access {
  InstructionId instruction;
  EventId event;
};

/// What one call does to a cell of scratch.
struct ScratchUse {
  Place place;
  Access first_write;
  Access last_write;
  std::span<const Access> last_accesses;  ///< the reads since the last write, or else that write
  bool leaves_data = false;               ///< false for packets, and after a wipe
};

/// Takes all the cells that a call writes in one rank's scratch. Throws a ScheduleFault if a later
/// call may overwrite one too early, or take plain data for packets.
void check_scratch_reuse(const Document& plan, const Kernels& kernels, const CallOrder& calls,
                         const std::vector<ScratchUse>& uses);

}  // namespace collsim::mscclpp
