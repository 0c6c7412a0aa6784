// Turns a plan into the instructions that the runtime's kernel does at one size.
#pragma once

#include "algorithms/mscclpp/instructions.hpp"

namespace collsim::mscclpp {

/// Returns the least size of a chunk that every group of thread blocks shares out evenly.
std::uint64_t even_chunk_bytes(const Document& plan);

/// Unrolls a plan that has passed check_structure, for chunks of this size. Throws a ScheduleFault
/// for an operation that the runtime would not do as it is meant.
Kernels unroll(const Document& plan, Rank root, std::uint64_t chunk_bytes);
/// The same with cells of one size, and with each loop as one turn over all its data.
Kernels unroll_one_turn(const Document& plan, Rank root);

}  // namespace collsim::mscclpp
