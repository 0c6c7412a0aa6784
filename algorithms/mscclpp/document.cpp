#include "algorithms/mscclpp/document.hpp"

#include <algorithm>

namespace collsim::mscclpp {
namespace {

int most_scratch_chunks(const Document& plan) {
  int most = 0;
  for (const Gpu& gpu : plan.gpus) most = std::max(most, gpu.scratch_chunks);
  return most;
}

/// A packet is half flag, and a doubled scratch has a half for odd calls and a half for even ones.
/// The runtime sizes it by the input's allocation, which in place may be the whole output.
std::uint64_t allocated_scratch_chunks(const Document& plan) {
  const bool by_output = plan.in_place && !plan.reuse_resources;
  return static_cast<std::uint64_t>(most_scratch_chunks(plan)) * (plan.packets ? 2 : 1) *
         (plan.double_scratch ? 2 : 1) *
         (by_output ? plan.chunks() / plan.gpus.front().input_chunks : 1);
}

}  // namespace

int ThreadBlock::operation_count() const {
  std::size_t count = ops.size();
  for (const Op& op : ops) count += op.body.size();
  return static_cast<int>(count);
}

int Gpu::chunks(Buffer buffer) const {
  return std::array{input_chunks, output_chunks, scratch_chunks}.at(
      static_cast<std::size_t>(buffer));
}

int Document::chunks() const {
  return std::max({gpus.front().input_chunks, gpus.front().output_chunks, 1});
}

Bytes Document::size_multiple() const {
  return {static_cast<std::uint64_t>(alignment) * chunks()};
}

Bytes Document::scratch_at(Bytes size) const {
  return {size.count / chunks() * allocated_scratch_chunks(*this)};
}

Bytes Document::largest_size() const {
  constexpr std::uint64_t last_offset = std::numeric_limits<std::uint32_t>::max();
  constexpr std::uint64_t reused_scratch = 64 << 20;
  const std::uint64_t scratch = allocated_scratch_chunks(*this);
  std::uint64_t chunk =
      std::min(last_offset / std::max<std::uint64_t>(chunks(), scratch), max_size.count / chunks());
  if (reuse_resources && scratch > 0) chunk = std::min(chunk, reused_scratch / scratch);
  for (const Op* loop : loops())
    chunk = std::min(chunk, loop->unit * max_loop_turns / loop->loop_chunks);
  return {chunk / alignment * size_multiple().count};
}

int Document::most_blocks() const {
  std::size_t most = 0;
  for (const Gpu& gpu : gpus) most = std::max(most, gpu.blocks.size());
  return static_cast<int>(most);
}

int Document::most_operations() const {
  int most = 0;
  for (const Gpu& gpu : gpus) {
    for (const ThreadBlock& block : gpu.blocks) most = std::max(most, block.operation_count());
  }
  return most;
}

bool Document::uses(ChannelType type) const {
  return std::ranges::any_of(gpus, [&](const Gpu& gpu) {
    return type == ChannelType::nvls ? !gpu.switch_channels.empty() : !gpu.peers[type].empty();
  });
}

std::vector<ChannelType> Document::channel_types() const {
  std::vector<ChannelType> types;
  std::ranges::copy_if(all_channel_types, std::back_inserter(types),
                       [&](ChannelType type) { return uses(type); });
  return types;
}

std::vector<const Op*> Document::loops() const {
  std::vector<const Op*> found;
  for (const Gpu& gpu : gpus) {
    for (const ThreadBlock& block : gpu.blocks) {
      for (const Op& op : block.ops) {
        if (op.code == Opcode::pipeline) found.push_back(&op);
      }
    }
  }
  return found;
}

}  // namespace collsim::mscclpp
