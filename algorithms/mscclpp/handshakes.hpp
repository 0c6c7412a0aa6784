// The thread blocks that tell peers that their GPU has begun a call, and hear the same of them.
// After switch operations, they also tell each other that those have ended.
#pragma once

#include <map>

#include "algorithms/mscclpp/op_list.hpp"
#include "algorithms/mscclpp/tasks.hpp"

namespace collsim::mscclpp {

/// The semaphores between a block that works and those that shake hands for it.
struct BlockGates {
  SyncIds entry_waits;
  SyncIds exit_signals;
};
using GatesByBlock = std::map<std::pair<Rank, int>, BlockGates>;

/// Appends the blocks to each GPU of `plan`. The tasks must have been placed.
GatesByBlock add_handshakes(Document& plan, const TaskGraph& graph);

}  // namespace collsim::mscclpp
