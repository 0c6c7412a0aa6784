// Adds to a plan the channels and semaphores on which its thread blocks signal each other.
#pragma once

#include <utility>

#include "algorithms/mscclpp/tasks.hpp"

namespace collsim::mscclpp {

/// A counter, by its type and its number at the sender and at the receiver.
struct CounterEnds {
  std::pair<ChannelType, int> sender;
  std::pair<ChannelType, int> receiver;
};

/// Adds a semaphore if the two ranks are one, and otherwise a channel.
inline CounterEnds add_counter(Document& plan, const TaskGraph& graph, Rank from, Rank to) {
  if (from == to) {
    std::vector<int>& semaphores = plan.gpus[from].semaphores;
    const std::pair id(ChannelType::none, static_cast<int>(semaphores.size()));
    semaphores.push_back(0);
    return {id, id};
  }
  const ChannelType type = graph.channel_between(from, to);
  const auto connect = [&](Rank own, Rank peer) {
    std::vector<Rank>& peers = plan.gpus[own].peers[type];
    peers.push_back(peer);
    return std::pair(type, static_cast<int>(peers.size()) - 1);
  };
  return {connect(from, to), connect(to, from)};
}

}  // namespace collsim::mscclpp
