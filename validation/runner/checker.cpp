#include "validation/runner/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace collsim::real {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 20U;

std::uint64_t bits_at(const std::byte* element, std::size_t bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, bytes);
  return bits;
}

}  // namespace

Checker::Checker(const RankBuffers& buffers, Heartbeat& heartbeat)
    : buffers_(buffers),
      heartbeat_(heartbeat),
      element_bytes_(size_of(buffers.reduction.type)),
      piece_(buffers.device.allocate_pinned(piece_bytes)) {}

Pattern::Parameters Checker::parameters(std::uint64_t seed) const {
  const Shape& shape = buffers_.schedule.shape;
  return {
      buffers_.reduction.type,
      is_reducing(shape.collective) ? std::optional(buffers_.reduction.op) : std::nullopt,
      shape.ranks,
      buffers_.binding.block_elements * std::min(shape.input_blocks(shape.root), shape.blocks()),
      seed};
}

void Checker::for_each_piece(std::size_t bytes,
                             const std::function<void(std::size_t, std::size_t)>& action) {
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    heartbeat_.throw_if_aborted();
    heartbeat_.beat();
    action(offset, std::min(piece_bytes, bytes - offset));
  }
}

void Checker::fill_buffers(std::uint64_t seed) {
  const Pattern input = Pattern::input(parameters(seed), buffers_.rank.value);
  for (const Buffer buffer : {Buffer::scratch, Buffer::output, Buffer::input}) {
    const std::span<std::byte> memory = buffers_.whole(buffer);
    for_each_piece(memory.size(), [&](std::size_t offset, std::size_t bytes) {
      if (buffer == Buffer::input) {
        input.read(offset / element_bytes_, {piece_.get(), bytes});
      } else {
        std::memset(piece_.get(), 0xFF, bytes);  // NaN in every float type
      }
      buffers_.device.copy(0, memory.data() + offset, piece_.get(), bytes);
      buffers_.device.wait(0, heartbeat_);
    });
  }
}

void Checker::compare(std::size_t start, std::size_t bytes, const Pattern& expected,
                      std::uint64_t position, Mismatches& mismatches) {
  std::vector<std::byte> right(std::min(bytes, piece_bytes));
  for_each_piece(bytes, [&](std::size_t offset, std::size_t length) {
    buffers_.device.copy(0, piece_.get(), buffers_.whole(Buffer::output).data() + start + offset,
                         length);
    expected.read(position + (offset / element_bytes_), std::span(right).first(length));
    buffers_.device.wait(0, heartbeat_);
    if (std::memcmp(piece_.get(), right.data(), length) == 0) return;
    for (std::size_t at = 0; at < length; at += element_bytes_) {
      const std::uint64_t found = bits_at(piece_.get() + at, element_bytes_);
      const std::uint64_t wanted = bits_at(&right[at], element_bytes_);
      if (found == wanted || mismatches.count++ > 0) continue;
      mismatches.first = fmt::format("element {} has the bits {:#x}, not {:#x}",
                                     (start + offset + at) / element_bytes_, found, wanted);
    }
  });
}

Mismatches Checker::check(std::uint64_t seed) {
  const Shape& shape = buffers_.schedule.shape;
  const Binding& binding = buffers_.binding;
  const BlockList output = shape.output(buffers_.rank);
  Mismatches mismatches;
  for (int index = 0; index < output.count; ++index) {
    const std::uint64_t start = binding.block_start(buffers_.rank, Buffer::output, index);
    const std::uint64_t end = binding.block_start(buffers_.rank, Buffer::output, index + 1);
    const Rank source = shape.source(output.at(index));
    const Pattern expected = source.valid() ? Pattern::input(parameters(seed), source.value)
                                            : Pattern::reduced(parameters(seed));
    const Rank holder = std::max(source, Rank(0));
    const int place = shape.input(holder).index_of(output.at(index)).value_or(0);
    compare(start * element_bytes_, (end - start) * element_bytes_, expected,
            binding.block_start(holder, Buffer::input, place), mismatches);
  }
  return mismatches;
}

}  // namespace collsim::real
