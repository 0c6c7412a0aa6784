// Maps a schedule's connections to a runtime's connections, and gives each of those a channel.
#pragma once

#include "algorithms/msccl/tasks.hpp"

namespace collsim::msccl {

/// How tightly tasks are packed into blocks. Only `split_above` works on a graph without levels.
struct Packing {
  int split_above = 0;    ///< a connection with more messages is spread over several channels
  int merge_up_to = 0;    ///< connections with one path share a channel up to this many messages
  bool any_path = false;  ///< also merges connections with different paths in one plane
  bool paired = false;    ///< a block both sends and receives even where no lane did
};

/// What a runtime sees as a connection: one pair of ranks and one channel.
using RuntimeConnectionId = Id<struct RuntimeConnectionTag>;

struct RuntimeConnection : Connection {
  int messages = 0;
  RuntimeConnectionId forward_to{};  ///< as in ChannelGroups
  bool grouped = false;              ///< true if its channel group has other members
};

/// Which runtime connection carries each message, and on which channel.
struct ChannelAssignment {
  ChannelAssignment(const TaskGraph& graph, const Planes& planes, const Packing& packing);

  RuntimeConnectionId runtime_connection_of(ConnectionId connection, ChainId chain) const {
    return RuntimeConnectionId(first_runtime_connection[connection].value + part[chain]);
  }

  IdVector<RuntimeConnectionId, RuntimeConnection> connections;
  IdVector<ConnectionId, RuntimeConnectionId> first_runtime_connection;
  /// For a connection that is split into several runtime connections, the one that a chain uses.
  IdVector<ChainId, int> part;
  int channels = 1;
};

}  // namespace collsim::msccl
