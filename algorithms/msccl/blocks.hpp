// Packs tasks into thread blocks, and turns their dependencies into waits between blocks.
#pragma once

#include "algorithms/msccl/channel_assignment.hpp"

namespace collsim::msccl {

/// Returns a document with only its GPUs, blocks and number of channels set.
Document pack_blocks(const TaskGraph& graph, const Planes& planes, const Packing& packing);

}  // namespace collsim::msccl
