#include "algorithms/schedule.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"

namespace collsim {

void append(Chunks& chunks, Run run) {
  if (!chunks.empty() && chunks.back().buffer == run.buffer &&
      chunks.back().first + chunks.back().count == run.first) {
    chunks.back().count += run.count;
  } else {
    chunks.push_back(run);
  }
}

Lane::Lane(std::vector<Step> steps) {
  steps_.reserve(steps.size());
  for (Step& step : steps) add(std::move(step));
}

Lane::Lane(int size, std::function<Step(int)> make)
    : overflow_(std::make_shared<Overflow>(Overflow{std::move(make), {}})),
      generated_steps_(size) {}

void Lane::add(Step step) {
  const auto fits = [](const Chunks& chunks) {
    return chunks.empty() || (chunks.size() == 1 && chunks.front().count > 0);
  };
  PackedStep& packed = steps_.emplace_back();
  if (!step.accumulate && fits(step.operand) && fits(step.store) &&
      (step.waits.empty() || (step.waits.size() == 1 && step.waits.front().lane.valid()))) {
    packed.receive = step.receive;
    packed.send = step.send;
    if (!step.operand.empty()) packed.operand = step.operand.front();
    if (!step.store.empty()) packed.store = step.store.front();
    if (!step.waits.empty()) packed.wait = step.waits.front();
    return;
  }
  if (overflow_.use_count() != 1)
    overflow_ = std::make_shared<Overflow>(overflow_ ? *overflow_ : Overflow{});
  packed.unpacked = static_cast<int>(overflow_->unpacked.size());
  overflow_->unpacked.push_back(std::move(step));
}

Step Lane::stored_step(int index) const {
  const PackedStep& packed = steps_[index];
  // Thousands of lanes are read in turn, which is too many for the hardware prefetcher to follow.
  if (index + 2 < std::ssize(steps_)) __builtin_prefetch(&steps_[index + 2]);
  Step step;
  if (packed.unpacked >= 0) {
    step = overflow_->unpacked[packed.unpacked];
    return step;
  }
  step.receive = packed.receive;
  step.send = packed.send;
  if (packed.operand.count > 0) step.operand.push_back(packed.operand);
  if (packed.store.count > 0) step.store.push_back(packed.store);
  if (packed.wait.lane.valid()) step.waits.push_back(packed.wait);
  return step;
}

int Schedule::buffer_chunks(Rank rank, Buffer buffer) const {
  if (buffer == Buffer::scratch) return programs[rank].scratch_chunks;
  return chunks_per_block *
         (buffer == Buffer::input ? shape.input_blocks(rank) : shape.output_blocks(rank));
}

int Schedule::block_at(Rank rank, Buffer buffer, int index) const {
  if (buffer == Buffer::scratch) return programs[rank].scratch_blocks.at(index);
  return (buffer == Buffer::input ? shape.input(rank) : shape.output(rank)).at(index);
}

double Schedule::weighted_volume(Rank rank, const Chunks& chunks) const {
  double total = 0;
  for_each_block_part(chunks, chunks_per_block,
                      [&](Buffer buffer, int index, int /*first*/, int count) {
                        total += count * shape.weight(block_at(rank, buffer, index));
                      });
  return total;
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

std::optional<int> Schedule::own_slices(Bytes size) const {
  using enum AsWritten::Slicing;
  if (!as_written || as_written->slicing == streamed) return std::nullopt;
  if (as_written->slicing == none) return 1;
  if (as_written->slicing == irregular) {
    throw InputError(
        "it cannot be timed as written, since its data does not all move in loops that take the "
        "same share of a chunk, one loop to a thread block; slices=S times it as one pipeline");
  }
  const double chunk = static_cast<double>(shape.block_size(size).count) / chunks_per_block;
  return static_cast<int>(std::clamp(std::ceil(chunk / as_written->slice_bytes), 1.0, 65'535.0));
}

std::string describe(Rank rank, StepRef step) {
  return fmt::format("rank {}, lane {}, step {}", rank.value, step.lane.value, step.index);
}

}  // namespace collsim
