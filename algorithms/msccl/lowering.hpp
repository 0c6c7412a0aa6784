// From a schedule to the blocks of a document that is within a runtime's limits.
#pragma once

#include <bit>

#include "algorithms/msccl/export.hpp"

namespace collsim::msccl {

struct Lowered {
  Document document;  ///< its blocks, channels and chunks_per_loop
  Shape shape;
  bool repacked = false;
  /// Seconds that the busiest link needs for each byte of the size.
  double link_time = 0;
};

inline bool is_power_of_two(int count) {
  return std::has_single_bit(static_cast<unsigned>(count));
}

/// The schedule's nchunksperloop, for one instance.
inline int chunks_per_loop(const Schedule& schedule) {
  return schedule.shape.blocks() * schedule.chunks_per_block;
}

/// The same measure of a schedule. No packing improves on it.
double link_time(const Schedule& schedule, const Fabric& fabric);

/// The blocks that a rank may have.
int block_limit(const Problem& problem, const ExportOptions& options);

/// Throws LimitPassed unless a rank may have a block for each of so many peers.
void require_peers(std::int64_t peers, const Problem& problem, const ExportOptions& options);

/// Throws LimitPassed if counting alone shows that no packing fits. It is quick.
void require_room(const Schedule& schedule, const Problem& problem, const ExportOptions& options);

/// The loosest packing that fits, with a power of two of chunks where the options ask for that.
/// Throws LimitPassed if there is none, or if that packing is too_slow() for the schedule.
Lowered lower_schedule(const Schedule& schedule, const Problem& problem,
                       const ExportOptions& options);

/// Whether `link_time` is enough below `other` to be worth a more complex file.
inline bool clearly_faster(double link_time, double other) {
  return link_time < 0.97 * other;
}

/// True if a file with `link_time` keeps less than 90% of the bandwidth of an algorithm with
/// `ideal`. Such a file is never written. The margin allows for chunks that are shared out
/// unevenly.
inline bool too_slow(double link_time, double ideal) {
  return 0.9 * link_time > ideal;
}

/// An InputError for options that no schedule could be exported with.
void check_options(const ExportOptions& options);

/// Adds the attributes, and verifies the text.
Export finish(Lowered lowered, const Problem& problem, const ExportOptions& options);

}  // namespace collsim::msccl
