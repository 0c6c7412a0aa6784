// Turns a schedule's dataflow into an MSCCL++ plan. See docs/runtimes.md.
#pragma once

#include "algorithms/msccl/export.hpp"
#include "algorithms/mscclpp/dataflow.hpp"
#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {

using msccl::LimitPassed;

/// One of the many ways to write the same dataflow.
struct Lowering {
  bool packets = false;  ///< LL, and not Simple
  bool in_place = false;
  int instances = 1;  ///< the parts of each piece, which different thread blocks can move
  /// Pieces are rounded to a power of two of chunks, this many times as fine as they must be.
  int fineness = 1;
  /// If true, each block loops over its data, so that the hops overlap. See set_loop_turn.
  bool loops = false;
  int max_blocks = 1;
};

/// Throws an InputError if MSCCL++ has no plans for this collective in this placement.
void require_plan_collective(Collective collective, bool in_place);

/// Returns the chunks of each piece of a block, which add up to a power of two if they can.
std::vector<int> rounded_pieces(const Dataflow& flow, int fineness);

/// Returns the least fineness at which rounding enlarges no piece by over 6%, or else the greatest
/// that keeps a block within `most_chunks`.
int fineness_for(const Dataflow& flow, int most_chunks);

/// Throws a LimitPassed if the plan would pass a limit of the runtime's.
Document lower(const Dataflow& flow, const Problem& problem, const Lowering& how);

/// Makes each turn of the plan's loops take this many bytes of each chunk.
void set_loop_turn(Document& plan, std::uint64_t bytes);

}  // namespace collsim::mscclpp
