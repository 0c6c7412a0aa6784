// An MSCCL++ execution plan, as its JSON states it. See docs/runtimes.md.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/schedule.hpp"
#include "base/io/json.hpp"

namespace collsim::mscclpp {

// The runtime's limits, from execution_common.hpp and fifo_device.hpp of MSCCL++ at 1f5f065d.
inline constexpr int max_operations = 64;       ///< in a thread block, with the bodies of loops
inline constexpr int max_block_channels = 16;   ///< of each type; and as many remote buffers
inline constexpr int max_channels_at_once = 8;  ///< in one operation
inline constexpr int max_buffers_at_once = 10;  ///< sources, or destinations, of one operation
inline constexpr int max_semaphores_at_once = 16;
inline constexpr int max_barriers = 16;
inline constexpr int max_port_channels = 1024;  ///< of a GPU
inline constexpr int max_port_buffers = 509;    ///< remote ones; a GPU's own take 3 of the 512 ids
inline constexpr int max_threads = 1024;        ///< of a block, and sure to fit an SM
inline constexpr int max_loop_turns = 65'535;
/// The runtime reads `min_message_size` as an int.
inline constexpr Bytes max_min_size{std::numeric_limits<std::int32_t>::max()};

enum class ChannelType : std::uint8_t { memory, port, nvls, none };

/// One value for each type of channel.
template <class Value>
struct ByChannelType {
  std::array<Value, 3> values{};
  Value& operator[](ChannelType type) { return values.at(static_cast<std::size_t>(type)); }
  const Value& operator[](ChannelType type) const {
    return values.at(static_cast<std::size_t>(type));
  }
};
inline constexpr std::array peer_channel_types{ChannelType::memory, ChannelType::port};
inline constexpr std::array all_channel_types{ChannelType::memory, ChannelType::port,
                                              ChannelType::nvls};

enum class Opcode : std::uint8_t {
  nop,
  barrier,
  signal,
  relaxed_signal,
  wait,
  relaxed_wait,
  flush,
  release,
  acquire,
  pipeline,
  put,
  put_with_signal,
  put_with_signal_and_flush,
  get,
  copy,
  reduce,
  reduce_send,
  read_reduce,
  read_reduce_send,
  switch_reduce,
  switch_store,
  put_packets,
  read_put_packets,
  copy_packets,
  unpack_packets,
  reduce_packets,
  reduce_send_packets,
  reduce_copy_packets,
  reduce_copy_send_packets,
  switch_store_packets,
};

// The names that a file has for these, in the order of their enumerators.
inline constexpr std::array<std::string_view, 30> opcode_names{
    "nop",         "barrier",  "signal", "rlxsignal", "wait",    "rlxwait",  "flush", "sem_release",
    "sem_acquire", "pipeline", "put",    "pws",       "pwsf",    "get",      "copy",  "re",
    "res",         "rre",      "rres",   "glres",     "gstore",  "ppkt",     "rppkt", "cpkt",
    "upkt",        "repkt",    "respkt", "recpkt",    "recspkt", "gstorepkt"};
inline constexpr std::array<std::string_view, 4> channel_type_names{"memory", "port", "switch",
                                                                    "none"};
inline constexpr std::array<std::string_view, 3> buffer_names{"i", "o", "s"};

inline std::string_view name_of(Opcode code) {
  return opcode_names.at(static_cast<std::size_t>(code));
}
inline std::string_view name_of(ChannelType type) {
  return channel_type_names.at(static_cast<std::size_t>(type));
}
inline std::string_view name_of(Buffer buffer) {
  return buffer_names.at(static_cast<std::size_t>(buffer));
}

/// Adjacent chunks that an operation reads or writes.
struct BufferRef {
  enum class Reach : std::uint8_t { local, remote, multicast };
  Reach reach = Reach::local;
  Buffer buffer = Buffer::input;  ///< if local
  int id = 0;  ///< otherwise, a place in the block's list of remote buffers or switch channels
  int index = 0;
  int size = 1;
  bool operator==(const BufferRef&) const = default;
};

struct Op {
  Opcode code = Opcode::nop;
  ChannelType channel_type = ChannelType::none;
  std::vector<int> channels{};  ///< places in the block's list of channels of that type
  std::vector<BufferRef> sources{};
  std::vector<BufferRef> destinations{};
  std::vector<int> semaphores{};
  /// A group of thread blocks shares the operation, and this one does part `part` of `parts`.
  int part = 0;
  int parts = 1;
  int barrier = 0;
  int barrier_blocks = 1;
  /// A loop takes `unit` bytes of each operation in its `body` in each turn, until it has covered
  /// `loop_chunks` chunks.
  std::uint64_t unit = 0;
  int loop_chunks = 1;
  std::vector<Op> body{};
};

struct ThreadBlock {
  ByChannelType<std::vector<int>> channels{};        ///< places in the GPU's lists
  ByChannelType<std::vector<int>> remote_buffers{};  ///< likewise
  std::vector<Op> ops{};

  /// Counts the operations as the runtime does, with the bodies of loops.
  int operation_count() const;
};

struct RemoteBuffer {
  Rank rank;
  Buffer buffer = Buffer::input;
  ByChannelType<bool> reachable_by{};
};

/// The same buffer of several ranks, which their switch reads and writes as one.
struct SwitchChannel {
  Buffer buffer = Buffer::input;
  std::vector<Rank> ranks;
  bool operator==(const SwitchChannel&) const = default;
};

struct Gpu {
  int input_chunks = 0;
  int output_chunks = 0;
  int scratch_chunks = 0;
  /// The peer of each memory and port channel. The k-th channel from A to B is the other end of
  /// the k-th from B to A.
  ByChannelType<std::vector<Rank>> peers{};
  std::vector<SwitchChannel> switch_channels{};
  std::vector<RemoteBuffer> remote_buffers{};
  std::vector<int> semaphores{};  ///< their initial values
  std::vector<ThreadBlock> blocks{};

  int chunks(Buffer buffer) const;
};

struct Document {
  std::string name{};
  Collective collective = Collective::allreduce;
  Rank root{};  ///< a key of collsim's, which the runtime does not read; invalid if not stated
  bool in_place = false;
  bool packets = false;  ///< the protocol is LL, and not Simple
  bool double_scratch = false;
  bool reuse_resources = false;
  int alignment = 16;
  int threads = max_threads;  ///< of a block
  /// The range of sizes, as nccl-tests means them. The file's own may differ; see range_scale.
  Bytes min_size{0};
  Bytes max_size{std::numeric_limits<std::uint64_t>::max()};
  IdVector<Rank, Gpu> gpus{};

  std::string protocol() const { return packets ? "LL" : "Simple"; }
  /// The chunks of what nccl-tests calls the size.
  int chunks() const;
  /// The size over what the runtime holds against the file's range, which is the input's size in
  /// all but an allgather.
  int range_scale() const { return collective == Collective::gather ? gpus.count() : 1; }
  /// The runtime throws an error at a size that is no multiple of this.
  Bytes size_multiple() const;
  /// The scratch that a call of this size needs on a GPU.
  Bytes scratch_at(Bytes size) const;
  /// The greatest size that the plan claims, and that the runtime's offsets and counts can reach.
  Bytes largest_size() const;
  int most_blocks() const;
  int most_operations() const;
  bool uses(ChannelType type) const;
  std::vector<ChannelType> channel_types() const;
  /// Returns every loop of every thread block.
  std::vector<const Op*> loops() const;
};

/// True if the JSON is meant as an MSCCL++ plan, and not as one of collsim's own.
bool is_execution_plan(const Json& json);
/// Throws an InputError that names the place if the runtime could not read the plan.
Document read_plan(const Json& json);
std::string to_json_text(const Document& plan);

}  // namespace collsim::mscclpp
