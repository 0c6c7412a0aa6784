#include "algorithms/binding.hpp"

#include <algorithm>

namespace collsim {

Binding bind_sizes(const Schedule& schedule, std::uint64_t block_elements, int slices) {
  const int grain = schedule.equal_chunks ? schedule.chunks_per_block : 1;
  return {(block_elements + grain - 1) / grain * grain, schedule.chunks_per_block, slices, grain};
}

std::uint64_t Binding::slice_start(int slice) const {
  return part_start(block_elements / grain, slices, slice) * grain;
}

std::uint64_t Binding::elements(const Chunks& chunks, int slice) const {
  const std::uint64_t length = slice_start(slice + 1) - slice_start(slice);
  const auto elements_before = [&](int chunk) {
    return (chunk / chunks_per_block * length) +
           part_start(length, chunks_per_block, chunk % chunks_per_block);
  };
  std::uint64_t total = 0;
  for (const Run& run : chunks)
    total += elements_before(run.first + run.count) - elements_before(run.first);
  return total;
}

std::vector<Extent> Binding::extents(const Chunks& chunks, int slice) const {
  const std::uint64_t start = slice_start(slice);
  const std::uint64_t length = slice_start(slice + 1) - start;
  std::vector<Extent> result;
  for (const Run& run : chunks) {
    for (int chunk = run.first, end = run.first + run.count; chunk < end;) {
      const int within = chunk % chunks_per_block;
      const int count = std::min(end - chunk, chunks_per_block - within);
      const std::uint64_t from = part_start(length, chunks_per_block, within);
      const std::uint64_t to = part_start(length, chunks_per_block, within + count);
      const std::uint64_t block_start = chunk / chunks_per_block * block_elements;
      if (to > from) result.push_back({run.buffer, block_start + start + from, to - from});
      chunk += count;
    }
  }
  return result;
}

std::uint64_t Binding::buffer_elements(int chunks) const {
  return (chunks + chunks_per_block - 1) / chunks_per_block * block_elements;
}

}  // namespace collsim
