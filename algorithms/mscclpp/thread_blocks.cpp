// Each pair of blocks that depend on each other has a counter of its own: a semaphore on one GPU,
// and otherwise a channel. A dependency gets a signal only if no earlier wait on that counter
// covers it, so the k-th wait takes the k-th signal.
#include "algorithms/mscclpp/thread_blocks.hpp"

#include <map>
#include <set>
#include <tuple>

#include "algorithms/mscclpp/counters.hpp"
#include "algorithms/mscclpp/handshakes.hpp"
#include "algorithms/mscclpp/structure.hpp"

namespace collsim::mscclpp {
namespace {

/// The tasks of one block at one level: first the arrivals, and then the rest.
struct Round {
  std::vector<TaskId> tasks;
  SyncIds waits;
  SyncIds signals;
  bool flushes = false;  ///< a later task overwrites what its port channels read
};

struct BlockDraft {
  std::map<int, Round> rounds;
  std::vector<int> port_channels;  ///< on which it puts
};

int round_of(const Task& task) {
  return (2 * task.level) + (task.is_arrival() ? 0 : 1);
}

class BlockWriter {
 public:
  BlockWriter(const TaskGraph& graph, const Lowering& how)
      : graph_(graph),
        tasks_(graph.tasks),
        how_(how),
        drafts_(graph.shape.ranks),
        port_channel_of_(tasks_.size(), -1) {
    const Shape& shape = graph.shape;
    plan_ = {.collective = shape.collective,
             .root = is_rooted(shape.collective) ? shape.root : Rank(),
             .in_place = how.in_place,
             .packets = how.packets,
             .double_scratch = how.packets};
    // Whatever the size of the caller's allocation, the second half of scratch is then aligned.
    const int grain = how.packets ? 8 : 1;
    const auto [inputs, outputs] = most_blocks_held(shape);
    plan_.gpus.assign(shape.ranks,
                      {inputs * graph.chunks_per_block, outputs * graph.chunks_per_block,
                       (graph.plain_scratch + graph.packet_scratch + grain - 1) / grain * grain});
    for (const TaskId id : tasks_.ids()) {
      const Task& task = tasks_[id];
      if (task.block >= std::ssize(drafts_[task.rank])) drafts_[task.rank].resize(task.block + 1);
      round_at(task).tasks.push_back(id);
    }
  }

  Document run() && {
    for (const Rank rank : drafts_.ids()) {
      plan_.gpus[rank].blocks.resize(drafts_[rank].size());
      for (BlockDraft& block : drafts_[rank]) link_rounds(block);
    }
    declare_switch_channels();
    GatesByBlock gates = add_handshakes(plan_, graph_);
    for (const Rank rank : drafts_.ids()) {
      for (int id = 0; id < std::ssize(drafts_[rank]); ++id)
        write_block(rank, id, gates[{rank, id}]);
    }
    for (const Rank rank : drafts_.ids()) {
      Gpu& gpu = plan_.gpus[rank];
      if (gpu.blocks.empty()) gpu.blocks.push_back({.ops = {{Opcode::nop}}});
      // Packets need no channel, but MSCCL++'s own plans connect every peer whose memory they use.
      for (const RemoteBuffer& remote : gpu.remote_buffers) {
        if (remote.reachable_by[ChannelType::memory] &&
            std::ranges::count(gpu.peers[ChannelType::memory], remote.rank) == 0)
          add_counter(plan_, graph_, rank, remote.rank);
      }
    }
    return std::move(plan_);
  }

 private:
  using BlockId = std::pair<Rank, int>;
  struct Link {
    CounterEnds ends;
    int covered = -1;  ///< the sender's last round that the receiver has waited for
  };

  Round& round_at(const Task& task) {
    return drafts_[task.rank][task.block].rounds[round_of(task)];
  }

  /// Makes a counter from each other block that the round needs a task of, if it has none yet.
  /// Returns the last such task of each of those blocks.
  std::map<BlockId, const Task*> link_senders(const Round& round, std::map<BlockId, Link>& links) {
    std::map<BlockId, const Task*> latest;
    for (const TaskId id : round.tasks) {
      const Task& task = tasks_[id];
      for (const TaskId before : task.after) {
        const Task& earlier = tasks_[before];
        const bool port_put = earlier.channel == ChannelType::port && !earlier.is_arrival();
        if (port_put && earlier.rank == task.rank) round_at(earlier).flushes = true;
        const BlockId sender(earlier.rank, earlier.block);
        if (sender == BlockId(task.rank, task.block)) continue;
        const auto [link, added] = links.try_emplace(sender);
        if (added) link->second.ends = add_counter(plan_, graph_, earlier.rank, task.rank);
        if (port_put && earlier.rank != task.rank)
          port_channel_of_[before] = link->second.ends.sender.second;
        const Task*& last = latest[sender];
        if (last == nullptr || round_of(earlier) > round_of(*last)) last = &earlier;
      }
    }
    return latest;
  }

  void link_rounds(BlockDraft& block) {
    std::map<BlockId, Link> links;  // by the sender
    for (auto& [number, round] : block.rounds) {
      for (const auto& [sender, last] : link_senders(round, links)) {
        Link& link = links[sender];
        if (round_of(*last) <= link.covered) continue;
        link.covered = round_of(*last);
        round_at(*last).signals.push_back(link.ends.sender);
        round.waits.push_back(link.ends.receiver);
      }
    }
  }

  /// All the members of a switch channel set it up together, so they declare the same ones in
  /// order.
  void declare_switch_channels() {
    std::set<Buffer> buffers;
    for (const Task& task : tasks_) {
      if (task.channel != ChannelType::nvls) continue;
      buffers.insert(task.destinations.front().buffer);
      if (!task.sources.front().rank.valid()) buffers.insert(task.sources.front().buffer);
    }
    for (const Rank rank : plan_.gpus.ids()) {
      if (graph_.switch_groups[rank].empty()) continue;
      for (const Buffer buffer : buffers)
        plan_.gpus[rank].switch_channels.push_back({buffer, graph_.switch_groups[rank]});
    }
  }

  BufferRef ref_of(const Task& task, const Location& at) {
    Gpu& gpu = plan_.gpus[task.rank];
    ThreadBlock& block = gpu.blocks[task.block];
    if (at.rank == task.rank) return {BufferRef::Reach::local, at.buffer, 0, at.first, task.chunks};
    if (!at.rank.valid()) {
      const int channel =
          place_in(gpu.switch_channels, {at.buffer, graph_.switch_groups[task.rank]});
      return {BufferRef::Reach::multicast,
              {},
              place_in(block.channels[ChannelType::nvls], channel),
              at.first,
              task.chunks};
    }
    const auto [known, added] =
        remote_buffers_.try_emplace({task.rank, at.rank, at.buffer}, gpu.remote_buffers.size());
    if (added) gpu.remote_buffers.push_back({at.rank, at.buffer});
    gpu.remote_buffers[known->second].reachable_by[task.channel] = true;
    return {BufferRef::Reach::remote,
            {},
            place_in(block.remote_buffers[task.channel], known->second),
            at.first,
            task.chunks};
  }

  /// Returns the channel of a port put, by its number on the GPU.
  int port_channel(TaskId id) {
    if (port_channel_of_[id] >= 0) return port_channel_of_[id];
    const Task& task = tasks_[id];  // its packets need no signal, and so have no channel yet
    const Rank peer = task.destinations.front().rank;
    const auto [known, added] = packet_ports_.try_emplace({task.rank, task.block, peer});
    if (added) known->second = add_counter(plan_, graph_, task.rank, peer).sender.second;
    return known->second;
  }

  /// Adds `op` to `ops`, as one more entry of an earlier operation if there is one of its kind.
  static void add_op(std::vector<Op>& ops, Op op) {
    const bool relays = op.code == Opcode::read_put_packets;
    const bool puts = op.code == Opcode::put || op.code == Opcode::put_packets;
    const auto earlier = std::ranges::find_if(ops, [&](const Op& other) {
      return (puts || relays) && other.code == op.code && other.channel_type == op.channel_type &&
             std::ssize(other.destinations) < max_channels_at_once &&
             (relays ? other.sources == op.sources
                     : other.sources.front().buffer == op.sources.front().buffer);
    });
    if (earlier == ops.end()) return ops.push_back(std::move(op));
    if (puts) earlier->sources.push_back(op.sources.front());
    earlier->destinations.push_back(op.destinations.front());
    earlier->channels.insert(earlier->channels.end(), op.channels.begin(), op.channels.end());
  }

  void write_round(OpList& list, BlockDraft& block, Round& round) {
    std::vector<Op> ops;
    std::vector<int> ports;
    for (const TaskId id : round.tasks) {
      const Task& task = tasks_[id];
      if (task.is_arrival()) continue;
      Op op{task.code, task.channel};
      for (const Location& at : task.sources) op.sources.push_back(ref_of(task, at));
      for (const Location& at : task.destinations) op.destinations.push_back(ref_of(task, at));
      if (task.channel == ChannelType::port) {
        ports.push_back(port_channel(id));
        place_in(block.port_channels, ports.back());
        op.channels = {place_in(plan_.gpus[task.rank].blocks[task.block].channels[task.channel],
                                ports.back())};
      }
      add_op(ops, std::move(op));
    }
    // The NIC works while the block does the rest.
    const auto on_ports = [](const Op& op) { return op.channel_type == ChannelType::port; };
    std::ranges::partition(ops, on_ports);
    const auto is_port = [](const auto& id) { return id.first == ChannelType::port; };
    if (std::ranges::count_if(round.signals, is_port) == std::ssize(ports)) {
      std::erase_if(round.signals, is_port);
      for (Op& op : ops) op.code = on_ports(op) ? Opcode::put_with_signal : op.code;
    }
    list.wait(round.waits);
    list.move(std::move(ops));
    if (round.flushes) list.flush(ports);
    list.signal(round.signals);
  }

  void write_block(Rank rank, int id, const BlockGates& gates) {
    BlockDraft& block = drafts_[rank][id];
    OpList list(plan_.gpus[rank].blocks[id]);
    list.wait(gates.entry_waits);
    if (how_.loops) list.begin_loop(tasks_[block.rounds.begin()->second.tasks.front()].chunks);
    for (auto& [number, round] : block.rounds) write_round(list, block, round);
    if (how_.loops) list.end_loop();
    // A port channel must have read the caller's buffers before the kernel ends.
    if (!how_.packets) list.flush(block.port_channels);
    list.signal(gates.exit_signals);
  }

  const TaskGraph& graph_;
  const IdVector<TaskId, Task>& tasks_;
  const Lowering& how_;
  Document plan_;
  IdVector<Rank, std::vector<BlockDraft>> drafts_;
  IdVector<TaskId, int> port_channel_of_;
  std::map<std::tuple<Rank, int, Rank>, int> packet_ports_;
  std::map<std::tuple<Rank, Rank, Buffer>, int> remote_buffers_;
};

}  // namespace

Document write_thread_blocks(const TaskGraph& graph, const Lowering& how) {
  return BlockWriter(graph, how).run();
}

}  // namespace collsim::mscclpp
