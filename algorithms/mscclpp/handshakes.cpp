#include "algorithms/mscclpp/handshakes.hpp"

#include <set>

#include "algorithms/mscclpp/counters.hpp"
#include "algorithms/mscclpp/placement.hpp"

namespace collsim::mscclpp {
namespace {

/// What one handshake block does as a call begins, or as it ends.
struct Meeting {
  SyncIds signals;
  SyncIds waits;
  SyncIds semaphores;  ///< to or from the blocks that it serves
  std::set<Rank> peers;
  std::set<int> blocks;
};

/// One block, which meets up to 16 peers.
struct Handshake {
  Meeting entry;
  Meeting exit;
};

class HandshakeWriter {
 public:
  HandshakeWriter(Document& plan, const TaskGraph& graph)
      : plan_(plan), graph_(graph), peers_(graph.handshake_peers()) {
    for (const std::vector<Rank>& own : peers_)
      handshakes_.emplace_back(handshake_blocks(own.size()));
  }

  GatesByBlock run() && {
    for (const Task& task : graph_.tasks) {
      for (const Rank peer : task.unmet) meet(task, peer);
    }
    for (const Rank rank : handshakes_.ids()) {
      for (const auto& [entry, exit] : handshakes_[rank]) {
        OpList ops(plan_.gpus[rank].blocks.emplace_back());
        ops.signal(entry.signals, true);
        ops.wait(entry.waits, true);
        ops.signal(entry.semaphores);
        ops.wait(exit.semaphores);
        ops.signal(exit.signals);
        ops.wait(exit.waits);
      }
    }
    return std::move(gates_);
  }

 private:
  Handshake& handshake_of(Rank rank, Rank peer) {
    const auto index = std::ranges::lower_bound(peers_[rank], peer) - peers_[rank].begin();
    return handshakes_[rank][index / max_block_channels];
  }

  /// One channel serves both directions.
  CounterEnds channel_of(Rank rank, Rank peer) {
    if (!channels_.contains({rank, peer})) {
      const CounterEnds ends = channels_[{rank, peer}] = add_counter(plan_, graph_, rank, peer);
      channels_[{peer, rank}] = {ends.receiver, ends.sender};
    }
    return channels_[{rank, peer}];
  }

  void join_block(Meeting& meeting, const Task& task, SyncIds& gate) {
    if (!meeting.blocks.insert(task.block).second) return;
    gate.push_back(add_counter(plan_, graph_, task.rank, task.rank).sender);
    meeting.semaphores.push_back(gate.back());
  }

  void meet(const Task& task, Rank peer) {
    const CounterEnds channel = channel_of(task.rank, peer);
    Handshake& own = handshake_of(task.rank, peer);
    Handshake& other = handshake_of(peer, task.rank);
    BlockGates& gates = gates_[{task.rank, task.block}];
    if (own.entry.peers.insert(peer).second) {
      other.entry.signals.push_back(channel.receiver);
      own.entry.waits.push_back(channel.sender);
    }
    join_block(own.entry, task, gates.entry_waits);
    if (task.channel != ChannelType::nvls) return;
    if (own.exit.peers.insert(peer).second) {
      own.exit.signals.push_back(channel.sender);
      other.exit.waits.push_back(channel.receiver);
    }
    join_block(own.exit, task, gates.exit_signals);
  }

  Document& plan_;
  const TaskGraph& graph_;
  IdVector<Rank, std::vector<Rank>> peers_;
  IdVector<Rank, std::vector<Handshake>> handshakes_;
  std::map<std::pair<Rank, Rank>, CounterEnds> channels_;
  GatesByBlock gates_;
};

}  // namespace

GatesByBlock add_handshakes(Document& plan, const TaskGraph& graph) {
  return HandshakeWriter(plan, graph).run();
}

}  // namespace collsim::mscclpp
