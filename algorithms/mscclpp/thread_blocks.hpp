// Writes placed tasks as the operations of thread blocks, with the signals between them.
#pragma once

#include "algorithms/mscclpp/tasks.hpp"

namespace collsim::mscclpp {

/// The plan may pass the runtime's limits. Its loops have no unit yet; see set_loop_turn.
Document write_thread_blocks(const TaskGraph& graph, const Lowering& how);

}  // namespace collsim::mscclpp
