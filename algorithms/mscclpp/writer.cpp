// Writes an MSCCL++ plan, with a line for each operation. The runtime parses the whole file on
// every rank, and again for each new size, so the text is kept short.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {
namespace {

std::string refs_text(const std::vector<BufferRef>& refs) {
  std::vector<std::string> items;
  for (const BufferRef& ref : refs) {
    const std::string where =
        ref.reach == BufferRef::Reach::local
            ? fmt::format(R"("type":"{}")", name_of(ref.buffer))
            : fmt::format(R"("{}":{})",
                          ref.reach == BufferRef::Reach::remote ? "buffer_id" : "switch_channel_id",
                          ref.id);
    items.push_back(fmt::format(R"({{{},"index":{},"size":{}}})", where, ref.index, ref.size));
  }
  return fmt::format("[{}]", fmt::join(items, ","));
}

/// Returns the keys of an operation, but for the body of a loop.
std::string op_keys(const Op& op) {
  std::string text = fmt::format(R"("name":"{}")", name_of(op.code));
  if (!op.sources.empty()) text += R"(,"src_buff":)" + refs_text(op.sources);
  if (!op.destinations.empty()) text += R"(,"dst_buff":)" + refs_text(op.destinations);
  if (op.channel_type != ChannelType::none)
    text += fmt::format(R"(,"channel_type":"{}")", name_of(op.channel_type));
  if (!op.channels.empty())
    text += fmt::format(R"(,"channel_ids":[{}])", fmt::join(op.channels, ","));
  if (!op.semaphores.empty())
    text += fmt::format(R"(,"semaphore_ids":[{}])", fmt::join(op.semaphores, ","));
  if (op.parts > 1)
    text += fmt::format(R"(,"tbg_info":{{"tb_id":{},"tbg_size":{}}})", op.part, op.parts);
  if (op.code == Opcode::barrier)
    text += fmt::format(R"(,"barrier_id":{},"num_threadblocks":{})", op.barrier, op.barrier_blocks);
  return text;
}

std::string op_text(const Op& op) {
  if (op.code != Opcode::pipeline) return fmt::format("\n   {{{}}}", op_keys(op));
  std::vector<std::string> body;
  body.reserve(op.body.size());
  for (const Op& inner : op.body) body.push_back(fmt::format("\n    {{{}}}", op_keys(inner)));
  return fmt::format(
      "\n   {{{},\"iter_context\":{{\"unit_size\":{},\"num_chunks\":{}}},\"ops\":[{}]}}",
      op_keys(op), op.unit, op.loop_chunks, fmt::join(body, ","));
}

std::string lists_text(const ByChannelType<std::vector<int>>& lists, std::string_view type_key,
                       std::string_view list_key) {
  std::vector<std::string> items;
  for (const ChannelType type : all_channel_types) {
    if (lists[type].empty()) continue;
    items.push_back(fmt::format(R"({{"{}":"{}","{}":[{}]}})", type_key, name_of(type), list_key,
                                fmt::join(lists[type], ",")));
  }
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string block_text(const ThreadBlock& block, std::size_t id) {
  std::vector<std::string> ops;
  std::ranges::transform(block.ops, std::back_inserter(ops), op_text);
  return fmt::format("\n  {{\"id\":{},\"channels\":{},\"remote_buffer_refs\":{},\"ops\":[{}]}}", id,
                     lists_text(block.channels, "channel_type", "channel_ids"),
                     lists_text(block.remote_buffers, "access_channel_type", "remote_buffer_ids"),
                     fmt::join(ops, ","));
}

Json rank_numbers(const std::vector<Rank>& ranks) {
  Json numbers = Json::array();
  for (const Rank rank : ranks) numbers.push_back(rank.value);
  return numbers;
}

Json resources_of(const Gpu& gpu, Rank rank) {
  Json channels = Json::array();
  for (const ChannelType type : peer_channel_types) {
    if (gpu.peers[type].empty()) continue;
    channels.push_back(
        {{"channel_type", name_of(type)}, {"connected_to", rank_numbers(gpu.peers[type])}});
  }
  for (const SwitchChannel& channel : gpu.switch_channels) {
    const Json group{{"size", gpu.chunks(channel.buffer)}, {"ranks", rank_numbers(channel.ranks)}};
    channels.push_back({{"channel_type", name_of(ChannelType::nvls)},
                        {"buffer_type", name_of(channel.buffer)},
                        {"rank_groups", Json::array({group})}});
  }
  Json buffers = Json::array();
  for (const RemoteBuffer& remote : gpu.remote_buffers) {
    Json types = Json::array();
    for (const ChannelType type : peer_channel_types) {
      if (remote.reachable_by[type]) types.push_back(name_of(type));
    }
    buffers.push_back({{"rank", remote.rank.value},
                       {"type", name_of(remote.buffer)},
                       {"access_channel_types", types}});
  }
  Json semaphores = Json::array();
  for (const int value : gpu.semaphores) semaphores.push_back({{"init_value", value}});
  return {{"id", rank.value},
          {"input_chunks", gpu.input_chunks},
          {"output_chunks", gpu.output_chunks},
          {"scratch_chunks", gpu.scratch_chunks},
          {"channels", channels},
          {"remote_buffers", buffers},
          {"semaphores", semaphores}};
}

/// Returns the text of `object` with one more key, whose value is a list of ready texts.
std::string with_list(const Json& object, std::string_view key,
                      const std::vector<std::string>& items) {
  std::string text = json_text(object);
  text.pop_back();
  return fmt::format(R"({},"{}":[{}]}})", text, key, fmt::join(items, ","));
}

}  // namespace

std::string to_json_text(const Document& plan) {
  const std::uint64_t scale = plan.range_scale();
  Json heading{{"name", plan.name},
               {"collective", to_string(plan.collective)},
               {"protocol", plan.protocol()},
               {"inplace", plan.in_place},
               {"reuse_resources", plan.reuse_resources},
               {"use_double_scratch_buffer", plan.double_scratch},
               {"num_threads_per_block", plan.threads},
               {"buffer_alignment", plan.alignment},
               {"min_message_size", (plan.min_size.count + scale - 1) / scale},
               {"max_message_size", plan.max_size.count / scale}};
  if (plan.root.valid()) heading["root"] = plan.root.value;
  std::vector<std::string> gpus;
  for (const Rank rank : plan.gpus.ids()) {
    std::vector<std::string> blocks;
    for (const ThreadBlock& block : plan.gpus[rank].blocks)
      blocks.push_back(block_text(block, blocks.size()));
    gpus.push_back("\n " + with_list(resources_of(plan.gpus[rank], rank), "threadblocks", blocks));
  }
  return with_list(heading, "gpus", gpus) + "\n";
}

}  // namespace collsim::mscclpp
