// The checks of an MSCCL++ plan that need no execution: its counts, its lists and its limits.
#pragma once

#include <optional>
#include <string>

#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {

/// Returns the collective that the plan claims, with this root if it is rooted.
Shape shape_of(const Document& plan, Rank root);

/// Returns the blocks of the largest input, and of the largest output, among the ranks. A plan
/// gives every rank these, since the runtime takes the size of a chunk from them.
std::pair<int, int> most_blocks_held(const Shape& shape);

/// Says which of the runtime's limits the plan passes, as in "rank 0, thread block 2 has ...".
std::optional<std::string> passed_limit(const Document& plan);

/// Throws a ScheduleFault if the plan passes a limit, its chunks do not suit its collective, or a
/// list names something that does not exist.
void check_structure(const Document& plan);

}  // namespace collsim::mscclpp
