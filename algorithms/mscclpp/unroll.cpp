// The meaning of each operation is that of execution_kernel.hpp in MSCCL++ at 1f5f065d, where that
// differs from what its name suggests too.
#include "algorithms/mscclpp/unroll.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "algorithms/mscclpp/structure.hpp"
#include "algorithms/verifier/structure.hpp"
#include "base/limits.hpp"

namespace collsim::mscclpp {
namespace {

/// An instruction, or a cell that is held, takes several times the memory of one that is moved.
void require_room_for(std::uint64_t held, std::uint64_t moved = 0) {
  limits::msccl_chunks.check((held * 4) + moved);
}

/// Lists the instructions, with places and counts in bytes.
class Unroller {
 public:
  Unroller(const Document& plan, Kernels& kernels, std::uint64_t chunk_bytes, bool one_turn)
      : plan_(plan),
        kernels_(kernels),
        chunk_(static_cast<std::int64_t>(chunk_bytes)),
        one_turn_(one_turn) {}

  void add_gpu(Rank rank) {
    rank_ = rank;
    gpu_ = &plan_.gpus[rank];
    for (const ChannelType type : peer_channel_types) {
      std::map<Rank, int> earlier;
      channel_numbers_[type].clear();
      for (const Rank peer : gpu_->peers[type]) channel_numbers_[type].push_back(earlier[peer]++);
    }
    for (int id = 0; const ThreadBlock& block : gpu_->blocks) {
      block_ = &block;
      const InstructionId first(kernels_.instructions.size());
      kernels_.blocks.push_back({rank, id++, first, first});
      for (int position = 0; const Op& op : block.ops) {
        if (op.code == Opcode::pipeline)
          add_loop(op, position);
        else
          add_op(op, position, -1);
        position += 1 + static_cast<int>(op.body.size());
      }
      kernels_.blocks.back().end = InstructionId(kernels_.instructions.size());
    }
  }

 private:
  using Reach = BufferRef::Reach;

  [[noreturn]] void malformed(const std::string& what) {
    verifier::fail(Fault::malformed, "{} {}",
                   kernels_.describe(kernels_.instructions.add(current_)), what);
  }

  template <class Item>
  const Item& entry(const std::vector<Item>& list, std::size_t index, std::string_view what) {
    if (index >= list.size()) malformed(fmt::format("needs {} {}, and there is none", what, index));
    return list[index];
  }

  void add_loop(const Op& loop, int position) {
    const std::int64_t whole = chunk_ * loop.loop_chunks;
    unit_ = one_turn_ ? whole : static_cast<std::int64_t>(loop.unit);
    const std::int64_t turns = (whole + unit_ - 1) / unit_;
    require_room_for(kernels_.instructions.size() + (turns * (loop.body.size() + 1)));
    for (int turn = 0; turn < turns; ++turn) {
      for (int inner = position; const Op& op : loop.body) add_op(op, ++inner, turn);
    }
  }

  void emit(Action action, int thread = 0, CounterId counter = {}) {
    Instruction& added = kernels_.instructions.emplace_back(current_);
    added.action = action;
    added.thread = thread;
    added.counter = counter;
    current_.sources.clear();
    current_.destinations.clear();
    current_.count = 0;
  }

  CounterId counter_of(Counter counter) {
    const auto [known, added] =
        counters_.try_emplace({counter.type, counter.from, counter.to, counter.number});
    if (added) known->second = kernels_.counters.add(counter);
    return known->second;
  }

  /// Returns the counter of the operation's channel at `index`, in one of its directions.
  CounterId channel(std::size_t index, bool outgoing) {
    const ChannelType type = op_->channel_type;
    if (type != ChannelType::memory && type != ChannelType::port)
      malformed("needs a memory or a port channel");
    const int id =
        entry(block_->channels[type], entry(op_->channels, index, "channel_ids entry"), "channel");
    const Rank peer = gpu_->peers[type][id];
    return counter_of(
        {type, outgoing ? rank_ : peer, outgoing ? peer : rank_, channel_numbers_[type][id]});
  }

  /// Returns the start of part `index` of `bytes`, as a group of thread blocks shares them out.
  std::int64_t part_offset(std::int64_t bytes, int index) const {
    const std::int64_t elements = bytes / plan_.alignment;
    return ((elements / op_->parts * index) +
            std::min<std::int64_t>(index, elements % op_->parts)) *
           plan_.alignment;
  }

  /// Returns the bytes of `ref` that the operation takes in this turn, after `skipped` bytes.
  std::int64_t bytes_of(const BufferRef& ref, std::int64_t& skipped) {
    const std::int64_t whole = chunk_ * ref.size;
    skipped = part_offset(whole, op_->part);
    const std::int64_t part = part_offset(whole, op_->part + 1) - skipped;
    // Operations on packets take no notice of a loop.
    if (current_.turn < 0 || op_->code >= Opcode::put_packets) return part;
    const std::int64_t done = unit_ * current_.turn;
    if (done > part) malformed("has less data than its loop covers, so it runs past its end");
    skipped += done;
    return std::min(part - done, unit_);
  }

  void require_within(Rank owner, Buffer buffer, const BufferRef& ref, bool packets) {
    const Shape& shape = kernels_.shape;
    std::int64_t held = plan_.gpus[owner].chunks(buffer);
    if (buffer == Buffer::scratch) {
      held = held * (plan_.packets ? 2 : 1) / (packets ? 2 : 1);
    } else if (!plan_.in_place) {
      held = std::int64_t{kernels_.chunks_per_block} *
             (buffer == Buffer::input ? shape.input_blocks(owner) : shape.output_blocks(owner));
    }
    if (ref.index + ref.size > held) {
      malformed(fmt::format("uses {} chunks from rank {}'s {}, but that buffer holds {}", ref.size,
                            owner.value, verifier::describe(buffer, ref.index), held));
    }
  }

  /// Adds the chunks of `ref` in `owner`'s buffer to `places`. `direct` is false if they are
  /// reached by a registered address, and not by the pointers that the kernel is given.
  void add_place(Places& places, Rank owner, Buffer buffer, const BufferRef& ref, bool packets,
                 bool direct) {
    if (packets && buffer != Buffer::scratch) malformed("has packets outside scratch");
    require_within(owner, buffer, ref, packets);
    if (plan_.double_scratch && buffer == Buffer::scratch && !packets && !direct) {
      malformed(
          "misses the half of a double scratch buffer that every second call uses: through a "
          "channel, only packets find it");
    }
    std::int64_t skipped = 0;
    const std::int64_t bytes = bytes_of(ref, skipped);
    if (size_ >= 0 && ref.size != size_) malformed("has buffers of different sizes");
    size_ = ref.size;
    current_.count = bytes;
    Place place{owner, packets ? Space::packets : static_cast<Space>(buffer), ref.index};
    if (buffer != Buffer::scratch) {
      // The runtime adds this rank's own offset to a peer's address, and none to a port's source.
      const Rank shifted = owner == rank_ && !direct && ref.reach == Reach::local ? Rank(0) : rank_;
      place = kernels_.user_cell(shifted, buffer, ref.index);
      place.rank = owner;
    }
    place.first = (place.first * chunk_) + skipped;
    places.push_back(place);
  }

  void add_local(Places& places, const BufferRef& ref, bool packets = false, bool direct = true) {
    if (ref.reach != Reach::local) malformed("names a remote buffer where it needs a local one");
    add_place(places, rank_, ref.buffer, ref, packets, direct);
  }

  void add_remote(Places& places, const BufferRef& ref, ChannelType type, bool packets = false) {
    if (ref.reach != Reach::remote || op_->channel_type != type)
      malformed(fmt::format("needs a remote buffer on a {} channel", name_of(type)));
    const RemoteBuffer& remote =
        gpu_->remote_buffers[entry(block_->remote_buffers[type], ref.id, "remote buffer")];
    add_place(places, remote.rank, remote.buffer, ref, packets, false);
  }

  void add_members(Places& places, const BufferRef& ref, bool packets = false) {
    if (ref.reach != Reach::multicast) malformed("needs a switch channel");
    const SwitchChannel& group =
        gpu_->switch_channels[entry(block_->channels[ChannelType::nvls], ref.id, "switch channel")];
    for (const Rank member : group.ranks)
      add_place(places, member, group.buffer, ref, packets, false);
  }

  const BufferRef& source(std::size_t index) { return entry(op_->sources, index, "source"); }
  const BufferRef& destination(std::size_t index) {
    return entry(op_->destinations, index, "destination");
  }

  void emit_port_put(std::size_t index, bool packets) {
    add_remote(current_.destinations, destination(index), ChannelType::port, packets);
    const CounterId counter = channel(index, true);
    if (kernels_.counters[counter].to != current_.destinations.front().rank)
      malformed("puts to one rank over a channel to another");
    const auto thread = static_cast<int>(index);
    emit(Action::port_put, thread, counter);
    if (op_->code == Opcode::put_with_signal || op_->code == Opcode::put_with_signal_and_flush)
      emit(Action::signal, thread, counter);
    if (op_->code == Opcode::put_with_signal_and_flush) emit(Action::flush, thread, counter);
  }

  // On a memory channel no put signals, and all read the buffer that the first source names.
  void add_puts(bool packets) {
    for (std::size_t index = 0; index < op_->destinations.size(); ++index) {
      size_ = -1;
      if (op_->channel_type == ChannelType::port) {
        add_local(current_.sources, source(index), packets, false);
        emit_port_put(index, packets);
        continue;
      }
      BufferRef from = source(index);
      from.buffer = source(0).buffer;
      add_local(current_.sources, from);
      add_remote(current_.destinations, destination(index), ChannelType::memory, packets);
      emit(Action::move);
    }
  }

  // The runtime reads at the destination's index, and writes at the source's.
  void add_gets() {
    for (std::size_t index = 0; index < op_->sources.size(); ++index) {
      size_ = -1;
      BufferRef from = source(index);
      BufferRef to = destination(index);
      std::swap(from.index, to.index);
      add_remote(current_.sources, from, ChannelType::memory);
      add_local(current_.destinations, to);
      emit(Action::move);
    }
  }

  void add_packet_relay() {
    add_local(current_.sources, source(0), true);
    if (op_->channel_type != ChannelType::port) {
      for (const BufferRef& to : op_->destinations)
        add_remote(current_.destinations, to, ChannelType::memory, true);
      return emit(Action::move);
    }
    emit(Action::move);
    emit(Action::sync_threads);
    for (std::size_t index = 0; index < op_->destinations.size(); ++index) {
      add_local(current_.sources, source(0), true);
      emit_port_put(index, true);
    }
  }

  void add_reduction() {
    using enum Opcode;
    const Opcode code = op_->code;
    const bool packets = code >= put_packets;
    if (const int word = packets ? 8 : 16; plan_.alignment % word != 0)
      malformed(fmt::format(
          "works on words of {0} bytes, so buffer_alignment must be a multiple of {0}", word));
    add_local(current_.sources, source(0));
    for (std::size_t index = 1; index < op_->sources.size(); ++index) {
      if (code == read_reduce || code == read_reduce_send)
        add_remote(current_.sources, source(index), ChannelType::memory);
      else
        add_local(current_.sources, source(index), packets);
    }
    std::size_t next = 0;
    add_local(current_.destinations, destination(next++));
    if (code == reduce_copy_packets || code == reduce_copy_send_packets)
      add_local(current_.destinations, destination(next++), true);
    const bool sends = code == reduce_send || code == read_reduce_send ||
                       code == reduce_send_packets || code == reduce_copy_send_packets;
    for (; sends && next < op_->destinations.size(); ++next)
      add_remote(current_.destinations, destination(next), ChannelType::memory, packets);
    emit(Action::move);
  }

  void add_copy(bool from_packets, bool to_packets) {
    if (op_->code == Opcode::switch_reduce)
      add_members(current_.sources, source(0));
    else
      add_local(current_.sources, source(0), from_packets);
    if (current_.uses_switch())
      add_members(current_.destinations, destination(0), to_packets);
    else
      add_local(current_.destinations, destination(0), to_packets);
    // A multicast also stores its data over itself, which changes nothing.
    Places& targets = current_.destinations;
    if (current_.uses_switch() && current_.sources.size() == 1 && targets.size() > 1)
      targets.erase(std::ranges::remove(targets, current_.sources.front()).begin(), targets.end());
    emit(Action::move);
  }

  void add_packing() {
    add_copy(false, true);
    Instruction& added = kernels_.instructions.back();
    const Place from = added.sources.front();
    if (op_->parts == 1 && from.space == Space::scratch &&
        from.first == 2 * added.destinations.front().first)
      added.destinations = {from, {from.rank, from.space, from.first + added.count}};
  }

  void add_for_channels(Action action, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index)
      emit(action, static_cast<int>(index), channel(index, action != Action::wait));
  }

  void add_for_semaphores(Action action) {
    for (int thread = 0; const int id : op_->semaphores) {
      const int initial = entry(gpu_->semaphores, id, "semaphore");
      emit(action, thread++, counter_of({ChannelType::none, rank_, rank_, id, initial}));
    }
  }

  void add_op(const Op& op, int position, int turn) {
    op_ = &op;
    size_ = -1;
    current_ = {.code = op.code,
                .block = static_cast<int>(kernels_.blocks.size()) - 1,
                .op = position,
                .turn = turn};
    switch (op.code) {
      using enum Opcode;
      case nop:
      case pipeline:
        return emit(Action::sync_threads);
      case barrier:
        current_.count = op.barrier_blocks;
        return emit(op.barrier_blocks > 1 ? Action::barrier : Action::sync_threads, op.barrier);
      case signal:
      case relaxed_signal:
        return add_for_channels(Action::signal, op.channels.size());
      case wait:
      case relaxed_wait:
        return add_for_channels(Action::wait, op.channels.size());
      case flush:  // the runtime counts its destinations, and not its channels
        if (op.channel_type != ChannelType::port) malformed("needs a port channel");
        return add_for_channels(Action::flush, op.destinations.size());
      case release:
        return add_for_semaphores(Action::signal);
      case acquire:
        return add_for_semaphores(Action::wait);
      case put:
      case put_with_signal:
      case put_with_signal_and_flush:
      case put_packets:
        return add_puts(op.code == put_packets);
      case get:
        return add_gets();
      case read_put_packets:
        return add_packet_relay();
      case copy:
      case switch_reduce:
      case switch_store:
        return add_copy(false, false);
      case copy_packets:
        return add_packing();
      case unpack_packets:
      case switch_store_packets:
        return add_copy(true, op.code != unpack_packets);
      case reduce:
      case reduce_send:
      case read_reduce:
      case read_reduce_send:
      case reduce_packets:
      case reduce_send_packets:
      case reduce_copy_packets:
      case reduce_copy_send_packets:
        return add_reduction();
    }
  }

  const Document& plan_;
  Kernels& kernels_;
  std::int64_t chunk_;
  bool one_turn_;
  std::map<std::tuple<ChannelType, Rank, Rank, int>, CounterId> counters_;

  // Where it has got to.
  Rank rank_;
  const Gpu* gpu_ = nullptr;
  ByChannelType<std::vector<int>> channel_numbers_;
  const ThreadBlock* block_ = nullptr;
  const Op* op_ = nullptr;
  std::int64_t unit_ = 0;
  int size_ = -1;  // of the buffers of the current instruction so far, in chunks
  Instruction current_;
};

/// Returns the offsets within a chunk at which some instruction starts or ends.
std::vector<std::int64_t> cuts_of(const Kernels& kernels, std::int64_t chunk, bool even) {
  std::set<std::int64_t> cuts{0};
  for (const Instruction& one : kernels.instructions) {
    if (!one.moves_data()) continue;
    cuts.insert(one.sources.front().first % chunk);
    cuts.insert((one.sources.front().first + one.count) % chunk);
  }
  if (!even) return {cuts.begin(), cuts.end()};
  std::int64_t cell = chunk;
  for (const std::int64_t cut : cuts) cell = std::gcd(cell, cut);
  std::vector<std::int64_t> all;
  for (std::int64_t cut = 0; cut < chunk; cut += cell) all.push_back(cut);
  return all;
}

Kernels unrolled(const Document& plan, Rank root, std::uint64_t chunk_bytes, bool one_turn) {
  Kernels kernels{shape_of(plan, root)};
  kernels.chunks_per_block = plan.gpus.front().input_chunks / most_blocks_held(kernels.shape).first;
  Unroller unroller(plan, kernels, chunk_bytes, one_turn);
  for (const Rank rank : plan.gpus.ids()) unroller.add_gpu(rank);

  const auto chunk = static_cast<std::int64_t>(chunk_bytes);
  const std::vector<std::int64_t> cuts = cuts_of(kernels, chunk, one_turn);
  const auto cell_at = [&](std::int64_t offset) {
    return (offset / chunk * std::ssize(cuts)) +
           (std::ranges::lower_bound(cuts, offset % chunk) - cuts.begin());
  };
  std::uint64_t cells = 0;
  for (const Gpu& gpu : plan.gpus)
    cells += cuts.size() * (gpu.input_chunks + gpu.output_chunks + gpu.scratch_chunks);
  std::uint64_t moved = 0;
  for (Instruction& one : kernels.instructions) {
    if (!one.moves_data()) continue;
    const std::int64_t start = one.sources.front().first;
    one.count = cell_at(start + one.count) - cell_at(start);
    for (Places* places : {&one.sources, &one.destinations}) {
      for (Place& place : *places) place.first = cell_at(place.first);
      require_room_for(cells, moved += one.count * places->size());
    }
  }
  require_room_for(cells);
  kernels.cells_per_chunk = static_cast<int>(cuts.size());
  return kernels;
}

}  // namespace

std::uint64_t even_chunk_bytes(const Document& plan) {
  std::uint64_t parts = 1;
  const auto include = [&](const Op& op) {
    require_room_for(parts = std::lcm(parts, static_cast<std::uint64_t>(op.parts)));
  };
  for (const Gpu& gpu : plan.gpus) {
    for (const ThreadBlock& block : gpu.blocks) {
      for (const Op& op : block.ops) {
        include(op);
        std::ranges::for_each(op.body, include);
      }
    }
  }
  if (parts * plan.alignment > std::numeric_limits<std::uint32_t>::max())
    limits::msccl_chunks.refuse();
  return parts * plan.alignment;
}

Kernels unroll(const Document& plan, Rank root, std::uint64_t chunk_bytes) {
  return unrolled(plan, root, chunk_bytes, false);
}

Kernels unroll_one_turn(const Document& plan, Rank root) {
  return unrolled(plan, root, even_chunk_bytes(plan), true);
}

}  // namespace collsim::mscclpp
