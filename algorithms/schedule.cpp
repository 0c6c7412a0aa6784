#include "algorithms/schedule.hpp"

#include <fmt/core.h>

namespace collsim {

int chunk_count(const Chunks& chunks) {
  int count = 0;
  for (const Run& run : chunks) count += run.count;
  return count;
}

void append(Chunks& chunks, Run run) {
  if (!chunks.empty() && chunks.back().buffer == run.buffer &&
      chunks.back().first + chunks.back().count == run.first) {
    chunks.back().count += run.count;
  } else {
    chunks.push_back(run);
  }
}

int Schedule::buffer_chunks(Rank rank, Buffer buffer) const {
  if (buffer == Buffer::scratch) return programs[rank].scratch_chunks;
  return chunks_per_block *
         (buffer == Buffer::input ? shape.input_blocks(rank) : shape.output_blocks(rank));
}

Run Schedule::unaliased(Rank rank, Run run) const {
  if (!shape.in_place || run.buffer == Buffer::scratch) return run;
  const Buffer larger =
      shape.input_blocks(rank) > shape.output_blocks(rank) ? Buffer::input : Buffer::output;
  if (run.buffer == larger) return run;
  const bool same_size = shape.input_blocks(rank) == shape.output_blocks(rank);
  return {larger, run.first + (same_size ? 0 : rank.value * chunks_per_block), run.count};
}

std::int64_t Schedule::step_count() const {
  std::int64_t count = 0;
  for (const Program& program : programs) {
    for (const Lane& lane : program.lanes) count += lane.size();
  }
  return count;
}

std::string describe(Rank rank, StepRef step) {
  return fmt::format("rank {}, lane {}, step {}", rank.value, step.lane.value, step.index);
}

}  // namespace collsim
