// Keeps the plain sums of an LL plan from being taken for packets.
#pragma once

#include "algorithms/mscclpp/tasks.hpp"

namespace collsim::mscclpp {

/// A chunk's address depends on the call's size. So a later call may look for flags where this one
/// has left a sum, and take a value that equals its flag for a packet. This moves each thread
/// block's sums into one run at the start of scratch, and gives the block a last task that wipes
/// the run: it packs the first half over all of it, which leaves only flags that are past.
/// The tasks must have been placed.
TaskGraph with_wipes(TaskGraph graph);

}  // namespace collsim::mscclpp
