#include "algorithms/msccl/wiring.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "algorithms/msccl/runtime.hpp"

namespace collsim::msccl {
namespace {

int parts_of(int total, int most) {
  return (total + most - 1) / most;
}

/// Pipes that must have one channel.
struct Gang {
  int plane;
  std::vector<PipeId> pipes;
};

class PipeLayer {
 public:
  PipeLayer(const TaskGraph& graph, const Packing& packing, Wiring& wiring)
      : graph_(graph),
        packing_(packing),
        wiring_(wiring),
        messages_(graph.connections.size(), 0),
        level_(graph.connections.size(), 0) {
    for (const Task& task : graph.tasks) {
      if (!task.send.valid()) continue;
      ++messages_[task.send];
      if (!graph.levels.empty()) level_[task.send] = graph.levels[task.flow];
    }
  }

  std::vector<Gang> run() && {
    const Bundles& bundles = graph_.bundles;
    std::map<std::tuple<Rank, Rank, int, Path>, std::vector<ConnectionId>> alike;
    IdVector<ConnectionId, int> parts(messages_.size(), 1);
    for (const ConnectionId id : messages_.ids()) {
      const std::vector<ConnectionId>& members = bundles.members[id];
      int most = 0;
      for (const ConnectionId member : members) most = std::max(most, messages_[member]);
      if (most == 0) continue;
      parts[id] = parts_of(most, packing_.split_above);
      if (members.size() == 1 && parts[id] == 1 && most < packing_.merge_up_to) {
        const Connection& one = graph_.connections[id];
        alike[{one.from, one.to, bundles.plane[id], packing_.any_path ? Path() : one.path}]
            .push_back(id);
      } else {
        lay_bundle(id, parts[id]);
      }
    }
    for (auto& entry : alike) merge(entry.second);

    IdVector<ConnectionId, int> started(messages_.size(), 0);
    for (const Task& task : graph_.tasks) {
      if (!task.send.valid() || task.receive.valid()) continue;
      const ConnectionId leader = bundles.leader[task.send];
      wiring_.part[task.flow] = started[leader]++ % parts[leader];
    }
    for (const Task& task : graph_.tasks) {
      if (task.send.valid()) ++wiring_.pipes[wiring_.pipe_of(task.send, task.flow)].messages;
    }
    return std::move(gangs_);
  }

 private:
  void lay_bundle(ConnectionId leader, int parts) {
    const std::vector<ConnectionId>& members = graph_.bundles.members[leader];
    for (const ConnectionId id : members) {
      wiring_.first_pipe[id] = PipeId(wiring_.pipes.size());
      wiring_.pipes.resize(wiring_.pipes.size() + parts,
                           {graph_.connections[id], 0, {}, members.size() > 1});
    }
    for (int part = 0; part < parts; ++part) {
      const auto pipe = [&](ConnectionId id) {
        return PipeId(wiring_.first_pipe[id].value + part);
      };
      gangs_.push_back({graph_.bundles.plane[leader], {}});
      for (const ConnectionId id : members) {
        gangs_.back().pipes.push_back(pipe(id));
        const ConnectionId onward = graph_.bundles.onward[id];
        if (onward.valid()) wiring_.pipes[pipe(id)].onward = pipe(onward);
      }
    }
  }

  // Neighbours in level share a pipe: a block starts its next slice only after its last step, so
  // one that spans many levels stalls the pipeline. A pipe takes on its connections' weights.
  void merge(std::vector<ConnectionId>& ids) {
    std::ranges::sort(ids, {}, [&](ConnectionId id) { return std::pair(level_[id], id); });
    int total = 0;
    for (const ConnectionId id : ids) total += messages_[id];
    const int share = parts_of(total, parts_of(total, packing_.merge_up_to));
    PipeId pipe;
    for (int load = share; const ConnectionId id : ids) {
      if (load >= share) {
        lay_bundle(id, 1);
        pipe = wiring_.first_pipe[id];
        load = 0;
      } else {
        wiring_.first_pipe[id] = pipe;
        wiring_.pipes[pipe].weight += graph_.connections[id].weight;
      }
      load += messages_[id];
    }
  }

  const TaskGraph& graph_;
  const Packing& packing_;
  Wiring& wiring_;
  IdVector<ConnectionId, int> messages_;
  IdVector<ConnectionId, int> level_;  // of its last message
  std::vector<Gang> gangs_;
};

/// The peers that each rank has on one channel.
struct Channel {
  IdVector<Rank, std::vector<Rank>> sends_to;
  IdVector<Rank, int> receivers;

  explicit Channel(int ranks) : sends_to(ranks), receivers(ranks, 0) {}

  bool has_room(const Pipe& pipe) const {
    const std::vector<Rank>& peers = sends_to[pipe.from];
    return std::ssize(peers) < most_peers && receivers[pipe.to] < most_peers &&
           std::ranges::find(peers, pipe.to) == peers.end();
  }
  void add(const Pipe& pipe) {
    sends_to[pipe.from].push_back(pipe.to);
    ++receivers[pipe.to];
  }
};

}  // namespace

Wiring::Wiring(const TaskGraph& graph, const Planes& planes, const Packing& packing)
    : first_pipe(graph.connections.size()), part(graph.flows, 0) {
  std::vector<Gang> gangs = PipeLayer(graph, packing, *this).run();
  // Each takes the first channel with room. Those bound to a plane have less choice, so they go
  // first. Going by distance round the group fills all ranks' channels evenly.
  std::ranges::sort(gangs, {}, [&](const Gang& gang) {
    const Pipe& pipe = pipes[gang.pipes.front()];
    return std::tuple(gang.plane == Planes::none || planes.count() == 1, pipe.channel,
                      graph.shape.wrap(pipe.to.value - pipe.from.value), gang.pipes.front());
  });
  std::vector<Channel> used;
  for (const Gang& gang : gangs) {
    int channel = 0;
    const auto fits = [&](PipeId id) {
      return channel >= std::ssize(used) || used[channel].has_room(pipes[id]);
    };
    while (!planes.allow(gang.plane, channel) || !std::ranges::all_of(gang.pipes, fits)) ++channel;
    while (channel >= std::ssize(used)) used.emplace_back(graph.shape.ranks);
    for (const PipeId id : gang.pipes) {
      pipes[id].channel = channel;
      used[channel].add(pipes[id]);
    }
    channels = std::max(channels, channel + 1);
  }
}

}  // namespace collsim::msccl
