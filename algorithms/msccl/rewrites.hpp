// Transformations of a verified schedule that preserve its result.
#pragma once

#include "algorithms/schedule.hpp"

namespace collsim::msccl {

/// Returns `instances` parallel copies, each with its own lanes, connections and share of the data.
Schedule replicated(const Schedule& schedule, int instances);

/// Every `chunks` chunks are cut into `pieces` smaller chunks, distributed as evenly as possible.
struct Rechunking {
  int chunks;  ///< divides chunks_per_block
  int pieces;  ///< at least `chunks`

  int first_piece(int chunk) const {
    return static_cast<int>(std::int64_t{chunk} * pieces / chunks);
  }
};

/// Re-chunks so that each step moves all the pieces of its chunks. If the schedule has
/// `equal_chunks`, `pieces` must be a multiple of `chunks`.
Schedule rechunked(const Schedule& schedule, Rechunking ratio);

/// Re-chunks into parallel copies: copy n moves piece n of each chunk that has such a piece. Has
/// the same precondition as rechunked().
Schedule rechunked_side_by_side(const Schedule& schedule, Rechunking ratio);

/// Fuses each lane that only receives with the lane that only forwards the same chunks, unless
/// fusing would delay another step.
Schedule with_relays_fused(Schedule schedule);

}  // namespace collsim::msccl
