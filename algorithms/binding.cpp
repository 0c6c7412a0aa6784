#include "algorithms/binding.hpp"

#include "algorithms/traffic/matrix.hpp"

namespace collsim {
namespace {

Binding::BlockStarts starts_of_blocks(const Schedule& schedule, std::uint64_t whole) {
  Binding::BlockStarts all(schedule.shape.ranks);
  for (const Rank rank : all.ids()) {
    for (const Buffer buffer : {Buffer::input, Buffer::output, Buffer::scratch}) {
      std::vector<std::uint64_t>& starts = all[rank].at(static_cast<std::size_t>(buffer)) = {0};
      if (buffer == Buffer::scratch && schedule.programs.empty()) continue;
      const int blocks = schedule.buffer_chunks(rank, buffer) / schedule.chunks_per_block;
      for (int i = 0; i < blocks; ++i)
        starts.push_back(starts.back() +
                         schedule.shape.matrix->scaled(schedule.block_at(rank, buffer, i), whole));
    }
  }
  return all;
}

template <class Visit>
void for_each_extent(const Binding& binding, Rank rank, const Chunks& chunks, int slice,
                     const Visit& visit) {
  const int per_block = binding.chunks_per_block;
  for_each_block_part(chunks, per_block, [&](Buffer buffer, int index, int first, int count) {
    const std::uint64_t block = binding.block_start(rank, buffer, index);
    const std::uint64_t grains =
        (binding.block_start(rank, buffer, index + 1) - block) / binding.grain;
    const std::uint64_t start = part_start(grains, binding.slices, slice) * binding.grain;
    const std::uint64_t length =
        (part_start(grains, binding.slices, slice + 1) * binding.grain) - start;
    const std::uint64_t from = part_start(length, per_block, first);
    const std::uint64_t to = part_start(length, per_block, first + count);
    if (to > from) visit(Extent{buffer, block + start + from, to - from});
  });
}

}  // namespace

Binding bind_sizes(const Schedule& schedule, std::uint64_t block_elements, int slices) {
  const int grain = schedule.equal_chunks ? schedule.chunks_per_block : 1;
  Binding binding{(block_elements + grain - 1) / grain * grain, schedule.chunks_per_block, slices,
                  grain};
  if (schedule.shape.matrix)
    binding.uneven =
        std::make_shared<const Binding::BlockStarts>(starts_of_blocks(schedule, block_elements));
  return binding;
}

std::uint64_t Binding::slice_start(int slice) const {
  const std::uint64_t grains = block_elements / grain;
  if (last_slice >= 1 || slice == slices) return part_start(grains, slices, slice) * grain;
  const double share = slice / (slices - 1 + last_slice);
  return static_cast<std::uint64_t>(static_cast<double>(grains) * share) * grain;
}

std::uint64_t Binding::elements(Rank rank, const Chunks& chunks, int slice) const {
  std::uint64_t total = 0;
  if (uneven) {
    for_each_extent(*this, rank, chunks, slice,
                    [&](const Extent& extent) { total += extent.count; });
    return total;
  }
  const std::uint64_t length = slice_start(slice + 1) - slice_start(slice);
  const auto elements_before = [&](int chunk) {
    return (chunk / chunks_per_block * length) +
           part_start(length, chunks_per_block, chunk % chunks_per_block);
  };
  for (const Run& run : chunks)
    total += elements_before(run.first + run.count) - elements_before(run.first);
  return total;
}

std::vector<Extent> Binding::extents(Rank rank, const Chunks& chunks, int slice) const {
  std::vector<Extent> result;
  for_each_extent(*this, rank, chunks, slice,
                  [&](const Extent& extent) { result.push_back(extent); });
  return result;
}

std::uint64_t Binding::buffer_elements(Rank rank, Buffer buffer, int chunks) const {
  return block_start(rank, buffer, (chunks + chunks_per_block - 1) / chunks_per_block);
}

}  // namespace collsim
