// Changes to a verified schedule that keep its result.
#pragma once

#include "algorithms/schedule.hpp"

namespace collsim::msccl {

/// `instances` copies side by side, each with its own lanes, connections and share of each block.
Schedule replicated(const Schedule& schedule, int instances);

/// Every `chunks` chunks become `pieces` smaller ones, shared among them as evenly as they go.
struct Rechunking {
  int chunks;  ///< divides chunks_per_block
  int pieces;  ///< no fewer

  int first_piece(int chunk) const {
    return static_cast<int>(std::int64_t{chunk} * pieces / chunks);
  }
};

/// Each step moves all the pieces of its chunks. Unless `pieces` is a multiple of `chunks`, neither
/// this nor the next suits a schedule with `equal_chunks`.
Schedule rechunked(const Schedule& schedule, Rechunking ratio);

/// Copies side by side, of which the nth moves the nth piece of each chunk that has one.
Schedule rechunked_side_by_side(const Schedule& schedule, Rechunking ratio);

/// Joins each lane that only receives to a lane that only sends the same chunks on, unless that
/// would hold up another step.
Schedule with_relays_fused(Schedule schedule);

}  // namespace collsim::msccl
