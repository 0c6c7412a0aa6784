#pragma once

#include "algorithms/msccl/wiring.hpp"

namespace collsim::msccl {

/// The blocks and channels of a document for the graph. The rest of <algo> is left to the caller.
Document pack_blocks(const TaskGraph& graph, const Planes& planes, const Packing& packing);

}  // namespace collsim::msccl
