#pragma once

#include <vector>

#include "algorithms/msccl/planes.hpp"
#include "algorithms/schedule.hpp"

namespace collsim::msccl {

/// A block receives and sends on one channel. So to keep a lane in one block ties its two
/// connections to each other, and a bundle is a set of connections tied in this way: a whole ring,
/// say. A lane is left untied where its connections cannot share a channel.
struct Bundles {
  Bundles(const Schedule& schedule, const Planes& planes);

  IdVector<ConnectionId, ConnectionId> leader;  ///< one connection stands for each bundle
  /// The connection that is sent on by the block that receives from this one.
  IdVector<ConnectionId, ConnectionId> onward;
  // Of a leader's bundle.
  IdVector<ConnectionId, int> plane;
  IdVector<ConnectionId, std::vector<ConnectionId>> members;
};

}  // namespace collsim::msccl
