// Finds the connections of a schedule that must share a channel.
#pragma once

#include <vector>

#include "algorithms/msccl/planes.hpp"
#include "algorithms/schedule.hpp"

namespace collsim::msccl {

/// A thread block receives and sends on a single channel, so a lane can stay in one block only if
/// its two connections share a channel. A channel group is a set of connections linked in this way,
/// such as a whole ring. A lane whose connections cannot share a channel does not link them.
struct ChannelGroups {
  ChannelGroups(const Schedule& schedule, const Planes& planes);

  /// The connection that identifies each connection's group, as in union-find.
  IdVector<ConnectionId, ConnectionId> representative;
  /// For each connection, the connection that its receiving block sends on, if any.
  IdVector<ConnectionId, ConnectionId> forward_to;
  // The plane and the members of each group, indexed by its representative.
  IdVector<ConnectionId, int> plane;
  IdVector<ConnectionId, std::vector<ConnectionId>> members;
};

}  // namespace collsim::msccl
