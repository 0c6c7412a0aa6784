// The limits and defaults of an export that depend on the model of GPU.
#pragma once

#include <optional>
#include <string>

#include "algorithms/msccl/runtime.hpp"
#include "algorithms/problem.hpp"

namespace collsim::msccl {

/// How many thread blocks can be resident on every GPU of a group. Blocks wait for each other, so
/// all must be resident at once, and only one block per multiprocessor is guaranteed.
struct ResidentBlockLimit {
  std::string gpu;  ///< the model with the fewest multiprocessors; empty if none is named
  int blocks;
};
ResidentBlockLimit resident_block_limit(const Problem& problem);
/// Returns a warning if a file of this many blocks passes that limit on a GPU that is named.
std::optional<std::string> resident_blocks_note(int blocks, const Problem& problem);

/// Returns RCCL for AMD's GPUs, where no other runtime works, and otherwise Microsoft's runtime.
Runtime default_runtime(const Problem& problem);

}  // namespace collsim::msccl
