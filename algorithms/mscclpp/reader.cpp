// Reads an MSCCL++ plan. Like the runtime, it passes over keys that it does not know.
#include <algorithm>
#include <cmath>

#include "algorithms/mscclpp/document.hpp"
#include "base/io/json_numbers.hpp"
#include "base/io/json_reader.hpp"
#include "base/limits.hpp"

namespace collsim::mscclpp {
namespace {

constexpr int any_count = 1 << 24;

template <class Enum, std::size_t count>
Enum named(const Json& value, const std::array<std::string_view, count>& names,
           std::string_view what) {
  const std::string text = value.is_string() ? value.get<std::string>() : json_text(value);
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    throw InputError("unknown {} \"{}\"; {}", what, text,
                     suggest(text, {names.begin(), names.end()}));
  return static_cast<Enum>(found - names.begin());
}

Buffer buffer_at(const Json& object, std::string_view key) {
  return named<Buffer>(required(object, key), buffer_names, "buffer");
}

ChannelType channel_type_of(const Json& value) {
  return named<ChannelType>(value, channel_type_names, "type of channel");
}

ChannelType real_channel_type(const Json& value) {
  const ChannelType type = channel_type_of(value);
  if (type == ChannelType::none) throw InputError("\"none\" is no type for a channel here");
  return type;
}

/// Calls `read` with each item of a list that may be left out.
template <class Read>
void for_each_listed(const Json& object, const std::string& key, const Read& read) {
  if (!object.contains(key)) return;
  for_each_item(object, key, [&](const Json& item, const std::string& /*place*/) { read(item); });
}

std::vector<int> numbers_at(const Json& object, const std::string& key) {
  std::vector<int> numbers;
  for_each_listed(object, key,
                  [&](const Json& item) { numbers.push_back(whole_number(item, 0, any_count)); });
  return numbers;
}

Bytes bytes_at(const Json& object, const std::string& key, Bytes fallback, Bytes most) {
  if (!object.contains(key)) return fallback;
  Json value = object[key];
  // A script's arithmetic may turn 4 into 4.0, and the greatest size into 2^64.
  if (const double real = value.is_number_float() ? value.get<double>() : -1;
      real >= 0 && real == std::floor(real))
    value = real < 0x1p64 ? static_cast<std::uint64_t>(real) : Document().max_size.count;
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > most.count)
    throw InputError("{}: {} is not a whole number from 0 to {}", key, json_text(value),
                     most.count);
  return {value.get<std::uint64_t>()};
}

BufferRef read_buffer_ref(const Json& json) {
  BufferRef ref{.index = number_at(json, "index", 0, any_count),
                .size = number_at(json, "size", 0, any_count)};
  if (json.contains("switch_channel_id")) {
    ref.reach = BufferRef::Reach::multicast;
    ref.id = number_at(json, "switch_channel_id", 0, any_count);
  } else if (json.contains("buffer_id")) {
    ref.reach = BufferRef::Reach::remote;
    ref.id = number_at(json, "buffer_id", 0, any_count);
  } else {
    ref.buffer = buffer_at(json, "type");
  }
  return ref;
}

/// Reads an operation, but not the body of a loop.
Op read_op(const Json& json) {
  Op op{.code = named<Opcode>(required(json, "name"), opcode_names, "operation"),
        .channels = numbers_at(json, "channel_ids"),
        .semaphores = numbers_at(json, "semaphore_ids")};
  if (json.contains("channel_type")) op.channel_type = channel_type_of(json["channel_type"]);
  for_each_listed(json, "src_buff",
                  [&](const Json& item) { op.sources.push_back(read_buffer_ref(item)); });
  for_each_listed(json, "dst_buff",
                  [&](const Json& item) { op.destinations.push_back(read_buffer_ref(item)); });
  if (json.contains("tbg_info")) {
    op.parts = number_at(json["tbg_info"], "tbg_size", 1, 1024);
    op.part = number_at(json["tbg_info"], "tb_id", 0, op.parts - 1);
  }
  if (op.code == Opcode::barrier) {
    op.barrier = number_at(json, "barrier_id", 0, any_count);
    op.barrier_blocks = number_at(json, "num_threadblocks", 1, any_count);
  }
  return op;
}

Op read_op_or_loop(const Json& json, int alignment) {
  Op op = read_op(json);
  if (op.code != Opcode::pipeline) return op;
  const Json& context = required(json, "iter_context");
  op.unit = bytes_at(context, "unit_size", {}, {std::numeric_limits<std::uint32_t>::max()}).count;
  if (op.unit == 0 || op.unit % alignment != 0)
    throw InputError("unit_size must be a positive multiple of {}", alignment);
  op.loop_chunks = number_at(context, "num_chunks", 1, any_count);
  for_each_item(json, "ops", [&](const Json& item, const std::string& /*place*/) {
    if (op.body.emplace_back(read_op(item)).code == Opcode::pipeline)
      throw InputError("the runtime has no pipeline inside a pipeline");
  });
  return op;
}

void require_id(const Json& json, std::size_t position) {
  if (const int id = number_at(json, "id", 0, any_count); std::cmp_not_equal(id, position))
    throw InputError("its id is {}, but the runtime needs it to be {}, its place in the list", id,
                     position);
}

ThreadBlock read_block(const Json& json, int alignment) {
  ThreadBlock block;
  required_array(json, "channels");
  for_each_listed(json, "channels", [&](const Json& item) {
    std::ranges::copy(
        numbers_at(item, "channel_ids"),
        std::back_inserter(block.channels[real_channel_type(required(item, "channel_type"))]));
  });
  for_each_listed(json, "remote_buffer_refs", [&](const Json& item) {
    const ChannelType type = real_channel_type(required(item, "access_channel_type"));
    std::ranges::copy(numbers_at(item, "remote_buffer_ids"),
                      std::back_inserter(block.remote_buffers[type]));
  });
  for_each_item(json, "ops", [&](const Json& item, const std::string& /*place*/) {
    block.ops.push_back(read_op_or_loop(item, alignment));
  });
  return block;
}

std::vector<Rank> ranks_at(const Json& object, const std::string& key, int ranks) {
  std::vector<Rank> found;
  for_each_item(object, key, [&](const Json& item, const std::string& /*place*/) {
    found.emplace_back(whole_number(item, 0, ranks - 1));
  });
  return found;
}

void read_channels(const Json& json, Gpu& gpu, int ranks) {
  const ChannelType type = real_channel_type(required(json, "channel_type"));
  if (type != ChannelType::nvls) {
    std::ranges::copy(ranks_at(json, "connected_to", ranks), std::back_inserter(gpu.peers[type]));
    return;
  }
  const Buffer buffer = buffer_at(json, "buffer_type");
  for_each_item(json, "rank_groups", [&](const Json& group, const std::string& /*place*/) {
    required(group, "size");
    gpu.switch_channels.push_back({buffer, ranks_at(group, "ranks", ranks)});
  });
}

Gpu read_gpu(const Json& json, int ranks, int alignment) {
  Gpu gpu{.scratch_chunks = number_at(json, "scratch_chunks", 0, any_count)};
  for_each_item(json, "channels", [&](const Json& item, const std::string& /*place*/) {
    read_channels(item, gpu, ranks);
  });
  // The runtime divides by both.
  gpu.input_chunks = number_at(json, "input_chunks", 1, any_count);
  gpu.output_chunks = number_at(json, "output_chunks", 1, any_count);
  for_each_item(json, "remote_buffers", [&](const Json& item, const std::string& /*place*/) {
    RemoteBuffer remote{Rank(number_at(item, "rank", 0, ranks - 1)), buffer_at(item, "type")};
    for_each_listed(item, "access_channel_types",
                    [&](const Json& type) { remote.reachable_by[real_channel_type(type)] = true; });
    gpu.remote_buffers.push_back(remote);
  });
  for_each_listed(json, "semaphores", [&](const Json& item) {
    gpu.semaphores.push_back(number_at(item, "init_value", 0, any_count));
  });
  for_each_item(json, "threadblocks", [&](const Json& item, const std::string& /*place*/) {
    require_id(item, gpu.blocks.size());
    gpu.blocks.push_back(read_block(item, alignment));
  });
  return gpu;
}

}  // namespace

bool is_execution_plan(const Json& json) {
  return json.contains("gpus") && !json.contains("moves") &&
         (json.contains("protocol") || json.contains("inplace"));
}

Document read_plan(const Json& json) {
  Document plan{.name = required_text(json, "name")};
  plan.collective =
      at_place("collective", [&] { return parse_collective(required_text(json, "collective")); });
  if (plan.collective == Collective::alltoallv)
    throw InputError("a plan's chunks all have one size, so it cannot be an alltoallv");
  if (plan.collective == Collective::allgather && json["collective"] != "allgather")
    throw InputError(
        "collective: the runtime takes the range of an allgather from its output only if it is "
        "spelt \"allgather\"");
  const std::string protocol = required_text(json, "protocol");
  if (protocol != "Simple" && protocol != "LL")
    throw InputError("unknown protocol \"{}\"; MSCCL++ has Simple and LL", protocol);
  plan.packets = protocol == "LL";
  required(json, "inplace");
  plan.in_place = optional_bool(json, "inplace", false);
  plan.double_scratch = optional_bool(json, "use_double_scratch_buffer", false);
  plan.reuse_resources = optional_bool(json, "reuse_resources", false);
  plan.alignment = number_at(json, "buffer_alignment", 1, 1 << 20, plan.alignment);
  // Threads 0 to 15 of a block each serve a channel or a semaphore.
  plan.threads =
      number_at(json, "num_threads_per_block", max_semaphores_at_once, max_threads, max_threads);
  plan.min_size = bytes_at(json, "min_message_size", plan.min_size, max_min_size);
  plan.max_size = bytes_at(json, "max_message_size", plan.max_size, plan.max_size);
  const std::size_t listed = required_array(json, "gpus").size();
  if (listed == 0) throw InputError("\"gpus\" is empty");
  limits::ranks.check(listed);
  const auto ranks = static_cast<int>(listed);
  if (json.contains("root")) plan.root = Rank(number_at(json, "root", 0, ranks - 1));
  for_each_item(json, "gpus", [&](const Json& item, const std::string& /*place*/) {
    require_id(item, plan.gpus.size());
    plan.gpus.push_back(read_gpu(item, ranks, plan.alignment));
  });
  const std::uint64_t scale = plan.range_scale();
  plan.min_size.count *= scale;
  plan.max_size.count = std::min(plan.max_size.count, Document().max_size.count / scale) * scale;
  return plan;
}

}  // namespace collsim::mscclpp
