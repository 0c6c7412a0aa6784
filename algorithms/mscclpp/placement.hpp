// Shares a GPU's tasks among its thread blocks.
#pragma once

#include "algorithms/mscclpp/tasks.hpp"

namespace collsim::mscclpp {

/// Returns how many thread blocks a rank needs to shake hands with this many peers.
inline int handshake_blocks(std::size_t peers) {
  return static_cast<int>((peers + max_block_channels - 1) / max_block_channels);
}

/// Sets the block of each task, and moves each arrival to the level of the first task that needs
/// it. Blocks take their tasks by level, which is one order for all ranks, so none can deadlock. A
/// block gets about `budget` operations at most. Throws a LimitPassed if the blocks do not suffice.
void place_tasks(TaskGraph& graph, const Lowering& how, int budget);

}  // namespace collsim::mscclpp
