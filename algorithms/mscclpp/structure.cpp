#include "algorithms/mscclpp/structure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "algorithms/verifier/structure.hpp"

namespace collsim::mscclpp {
namespace {

using verifier::fail;

/// Remembers the first count that is over its limit.
struct LimitCheck {
  std::optional<std::string> passed;

  void check(std::size_t count, int limit, std::string_view what) {
    if (!passed && std::cmp_greater(count, limit))
      passed = fmt::format("{} {}, and the runtime's limit is {}", count, what, limit);
  }
  void check(const Op& op) {
    check(op.channels.size(), max_channels_at_once, "channels in one operation");
    check(op.sources.size(), max_buffers_at_once, "sources in one operation");
    check(op.destinations.size(), max_buffers_at_once, "destinations in one operation");
    check(op.semaphores.size(), max_semaphores_at_once, "semaphores in one operation");
    check(op.barrier + 1, max_barriers, "barriers");
  }
  void check(const ThreadBlock& block) {
    check(block.operation_count(), max_operations, "operations");
    for (const std::vector<int>& list : block.channels.values)
      check(list.size(), max_block_channels, "channels of one type");
    for (const std::vector<int>& list : block.remote_buffers.values)
      check(list.size(), max_block_channels, "remote buffers of one type");
    for (const Op& op : block.ops) {
      check(op);
      for (const Op& inner : op.body) check(inner);
    }
  }
};

void check_chunk_counts(const Document& plan) {
  const auto [inputs, outputs] = most_blocks_held(shape_of(plan, Rank(0)));
  const int per_block = plan.gpus.front().input_chunks / inputs;
  for (const Rank rank : plan.gpus.ids()) {
    const Gpu& gpu = plan.gpus[rank];
    if (gpu.input_chunks != std::int64_t{per_block} * inputs ||
        gpu.output_chunks != std::int64_t{per_block} * outputs) {
      fail(Fault::malformed,
           "rank {} has {} input and {} output chunks, but every rank of this {} needs the same "
           "multiple of {} and {}",
           rank.value, gpu.input_chunks, gpu.output_chunks, to_string(plan.collective), inputs,
           outputs);
    }
    if (plan.double_scratch && !plan.reuse_resources &&
        gpu.scratch_chunks != plan.gpus.front().scratch_chunks) {
      fail(Fault::malformed,
           "ranks 0 and {} differ in scratch_chunks, so they disagree on where the second half of "
           "a double scratch buffer begins",
           rank.value);
    }
  }
}

void check_switch_channels(const Document& plan, Rank rank) {
  for (const SwitchChannel& channel : plan.gpus[rank].switch_channels) {
    const auto same = [&](Rank member) {
      return std::ranges::count(plan.gpus[member].switch_channels, channel) ==
             std::ranges::count(plan.gpus[rank].switch_channels, channel);
    };
    if (std::ranges::count(channel.ranks, rank) != 1 || !std::ranges::all_of(channel.ranks, same) ||
        std::set(channel.ranks.begin(), channel.ranks.end()).size() != channel.ranks.size()) {
      fail(Fault::malformed,
           "a switch channel of rank {} must list that rank and each other member once, and all "
           "its members must declare it alike",
           rank.value);
    }
  }
}

void check_block_lists(const Gpu& gpu, Rank rank, std::size_t id) {
  const ThreadBlock& block = gpu.blocks[id];
  for (const ChannelType type : all_channel_types) {
    const std::size_t channels =
        type == ChannelType::nvls ? gpu.switch_channels.size() : gpu.peers[type].size();
    for (const int channel : block.channels[type]) {
      if (std::cmp_greater_equal(channel, channels))
        fail(Fault::malformed, "rank {}, thread block {} lists {} channel {}, which its GPU lacks",
             rank.value, id, name_of(type), channel);
    }
    for (const int buffer : block.remote_buffers[type]) {
      if (buffer >= std::ssize(gpu.remote_buffers) ||
          !gpu.remote_buffers[buffer].reachable_by[type])
        fail(Fault::malformed,
             "rank {}, thread block {} lists remote buffer {}, which its GPU does not reach by {} "
             "channels",
             rank.value, id, buffer, name_of(type));
    }
  }
}

void check_gpu(const Document& plan, Rank rank) {
  const Gpu& gpu = plan.gpus[rank];
  if (gpu.blocks.empty())
    fail(Fault::malformed, "rank {} has no thread block, so its kernel cannot start", rank.value);
  if (std::ranges::count(gpu.remote_buffers, rank, &RemoteBuffer::rank) > 0 ||
      std::ranges::any_of(peer_channel_types, [&](ChannelType type) {
        return std::ranges::count(gpu.peers[type], rank) > 0;
      }))
    fail(Fault::malformed, "rank {} names itself as a peer", rank.value);
  check_switch_channels(plan, rank);
  for (std::size_t id = 0; id < gpu.blocks.size(); ++id) check_block_lists(gpu, rank, id);
}

}  // namespace

Shape shape_of(const Document& plan, Rank root) {
  return {plan.collective, plan.gpus.count(), root, plan.in_place};
}

std::pair<int, int> most_blocks_held(const Shape& shape) {
  return {shape.input_blocks(shape.root), shape.output_blocks(shape.root)};
}

std::optional<std::string> passed_limit(const Document& plan) {
  for (const Rank rank : plan.gpus.ids()) {
    const Gpu& gpu = plan.gpus[rank];
    LimitCheck limits;
    limits.check(gpu.peers[ChannelType::port].size(), max_port_channels, "port channels");
    limits.check(std::ranges::count_if(gpu.remote_buffers,
                                       [](const RemoteBuffer& remote) {
                                         return remote.reachable_by[ChannelType::port];
                                       }),
                 max_port_buffers, "remote buffers on port channels");
    if (limits.passed) return fmt::format("rank {} has {}", rank.value, *limits.passed);
    for (std::size_t id = 0; id < gpu.blocks.size(); ++id) {
      limits.check(gpu.blocks[id]);
      if (limits.passed)
        return fmt::format("rank {}, thread block {} has {}", rank.value, id, *limits.passed);
    }
  }
  return std::nullopt;
}

void check_structure(const Document& plan) {
  if (plan.in_place && is_personalised(plan.collective) && plan.collective != Collective::alltoall)
    throw InputError("collsim has no {} in place", to_string(plan.collective));
  if (const std::optional<std::string> passed = passed_limit(plan))
    fail(Fault::malformed, "{}", *passed);
  check_chunk_counts(plan);
  for (const Rank rank : plan.gpus.ids()) check_gpu(plan, rank);
  if (plan.largest_size() < std::max(plan.min_size, plan.size_multiple())) {
    fail(Fault::malformed,
         "it serves no size: none from {} to {} is a multiple of {} within the runtime's offsets",
         to_string(plan.min_size), to_string(plan.max_size), to_string(plan.size_multiple()));
  }
}

}  // namespace collsim::mscclpp
