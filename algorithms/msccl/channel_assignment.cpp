#include "algorithms/msccl/channel_assignment.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "algorithms/msccl/runtime.hpp"

namespace collsim::msccl {
namespace {

int divide_rounding_up(int total, int most) {
  return (total + most - 1) / most;
}

/// Runtime connections that must be given the same channel.
struct SameChannelSet {
  int plane;
  std::vector<RuntimeConnectionId> connections;
};

/// Creates the runtime connections, splitting and merging the schedule's as a Packing says.
class ConnectionMapper {
 public:
  ConnectionMapper(const TaskGraph& graph, const Packing& packing, ChannelAssignment& assignment)
      : graph_(graph),
        packing_(packing),
        assignment_(assignment),
        messages_(graph.connections.size(), 0),
        level_(graph.connections.size(), 0) {
    for (const Task& task : graph.tasks) {
      if (!task.send.valid()) continue;
      ++messages_[task.send];
      if (!graph.levels.empty()) level_[task.send] = graph.levels[task.chain];
    }
  }

  std::vector<SameChannelSet> run() && {
    const ChannelGroups& groups = graph_.groups;
    std::map<std::tuple<Rank, Rank, int, Path>, std::vector<ConnectionId>> mergeable;
    IdVector<ConnectionId, int> parts(messages_.size(), 1);
    for (const ConnectionId id : messages_.ids()) {
      const std::vector<ConnectionId>& members = groups.members[id];
      int most = 0;
      for (const ConnectionId member : members) most = std::max(most, messages_[member]);
      if (most == 0) continue;
      parts[id] = divide_rounding_up(most, packing_.split_above);
      if (members.size() == 1 && parts[id] == 1 && most < packing_.merge_up_to) {
        const Connection& one = graph_.connections[id];
        mergeable[{one.from, one.to, groups.plane[id], packing_.any_path ? Path() : one.path}]
            .push_back(id);
      } else {
        add_group(id, parts[id]);
      }
    }
    for (auto& entry : mergeable) merge(entry.second);

    IdVector<ConnectionId, int> started(messages_.size(), 0);
    for (const Task& task : graph_.tasks) {
      if (!task.send.valid() || task.receive.valid()) continue;
      const ConnectionId representative = groups.representative[task.send];
      assignment_.part[task.chain] = started[representative]++ % parts[representative];
    }
    for (const Task& task : graph_.tasks) {
      if (task.send.valid())
        ++assignment_.connections[assignment_.runtime_connection_of(task.send, task.chain)]
              .messages;
    }
    return std::move(sets_);
  }

 private:
  void add_group(ConnectionId representative, int parts) {
    const std::vector<ConnectionId>& members = graph_.groups.members[representative];
    for (const ConnectionId id : members) {
      assignment_.first_runtime_connection[id] =
          RuntimeConnectionId(assignment_.connections.size());
      assignment_.connections.resize(assignment_.connections.size() + parts,
                                     {graph_.connections[id], 0, {}, members.size() > 1});
    }
    for (int part = 0; part < parts; ++part) {
      const auto carrier = [&](ConnectionId id) {
        return RuntimeConnectionId(assignment_.first_runtime_connection[id].value + part);
      };
      sets_.push_back({graph_.groups.plane[representative], {}});
      for (const ConnectionId id : members) {
        sets_.back().connections.push_back(carrier(id));
        const ConnectionId forward_to = graph_.groups.forward_to[id];
        if (forward_to.valid())
          assignment_.connections[carrier(id)].forward_to = carrier(forward_to);
      }
    }
  }

  // Merges connections of neighbouring levels: a block starts its next slice only after its last
  // step, so a block that spans many levels stalls the pipeline. Merged connections add their
  // weights.
  void merge(std::vector<ConnectionId>& ids) {
    std::ranges::sort(ids, {}, [&](ConnectionId id) { return std::pair(level_[id], id); });
    int total = 0;
    for (const ConnectionId id : ids) total += messages_[id];
    const int share = divide_rounding_up(total, divide_rounding_up(total, packing_.merge_up_to));
    RuntimeConnectionId carrier;
    for (int load = share; const ConnectionId id : ids) {
      if (load >= share) {
        add_group(id, 1);
        carrier = assignment_.first_runtime_connection[id];
        load = 0;
      } else {
        assignment_.first_runtime_connection[id] = carrier;
        assignment_.connections[carrier].weight += graph_.connections[id].weight;
      }
      load += messages_[id];
    }
  }

  const TaskGraph& graph_;
  const Packing& packing_;
  ChannelAssignment& assignment_;
  IdVector<ConnectionId, int> messages_;
  IdVector<ConnectionId, int> level_;  // the level of each connection's last message
  std::vector<SameChannelSet> sets_;
};

/// The peers that each rank has on one channel.
struct ChannelPeers {
  IdVector<Rank, std::vector<Rank>> sends_to;
  IdVector<Rank, int> receivers;

  explicit ChannelPeers(int ranks) : sends_to(ranks), receivers(ranks, 0) {}

  bool can_add(const RuntimeConnection& carrier) const {
    const std::vector<Rank>& peers = sends_to[carrier.from];
    return std::ssize(peers) < max_peers_per_channel &&
           receivers[carrier.to] < max_peers_per_channel &&
           std::ranges::find(peers, carrier.to) == peers.end();
  }
  void add(const RuntimeConnection& carrier) {
    sends_to[carrier.from].push_back(carrier.to);
    ++receivers[carrier.to];
  }
};

}  // namespace

ChannelAssignment::ChannelAssignment(const TaskGraph& graph, const Planes& planes,
                                     const Packing& packing)
    : first_runtime_connection(graph.connections.size()), part(graph.chains, 0) {
  std::vector<SameChannelSet> sets = ConnectionMapper(graph, packing, *this).run();
  // First fit. Sets that are bound to a plane have fewer channels to choose from, so they go first.
  // Sorting by the distance between ranks fills all ranks' channels evenly.
  std::ranges::sort(sets, {}, [&](const SameChannelSet& set) {
    const RuntimeConnection& carrier = connections[set.connections.front()];
    return std::tuple(set.plane == Planes::none || planes.count() == 1, carrier.channel,
                      graph.shape.wrap(carrier.to.value - carrier.from.value),
                      set.connections.front());
  });
  std::vector<ChannelPeers> used;
  for (const SameChannelSet& set : sets) {
    int channel = 0;
    const auto fits = [&](RuntimeConnectionId id) {
      return channel >= std::ssize(used) || used[channel].can_add(connections[id]);
    };
    while (!planes.allow(set.plane, channel) || !std::ranges::all_of(set.connections, fits))
      ++channel;
    while (channel >= std::ssize(used)) used.emplace_back(graph.shape.ranks);
    for (const RuntimeConnectionId id : set.connections) {
      connections[id].channel = channel;
      used[channel].add(connections[id]);
    }
    channels = std::max(channels, channel + 1);
  }
}

}  // namespace collsim::msccl
