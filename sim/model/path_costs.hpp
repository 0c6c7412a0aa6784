// The costs of sending a message on each of a schedule's paths.
#pragma once

#include <algorithm>
#include <vector>

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

/// True if both ends of the link are in the same named host.
bool is_intra_host(const Fabric& fabric, const Link& link);

/// True if the path crosses the network between boxes.
bool crosses_network(const Fabric& fabric, const Path& path);

/// True if a switch sends on this path, as one that reduces does. It runs no software.
bool starts_at_switch(const Fabric& fabric, const Path& path);

/// The costs of one message on a path, with nothing else running.
struct PathCosts {
  Seconds per_message{};
  Seconds latency{};
  Bandwidth bottleneck;        ///< the bottleneck bandwidth, over all the path's stripes
  bool channel_bound = false;  ///< the bottleneck is the connection's thread blocks, and no link
  /// A NIC sends by itself, so there the cost of a message overlaps its transfer. It still delays
  /// the message, as part of `latency`, and holds the lane for itself and a copy at this rate.
  Seconds handover{};
  Bandwidth handover_rate = max_bandwidth;

  /// From the start of a send until its last byte has left.
  double sending(double bytes) const {
    return per_message.count() + (bytes / bottleneck.bytes_per_second());
  }
  /// From the start of a send until its lane may go on.
  double holding(double bytes) const {
    if (handover == Seconds{}) return sending(bytes);
    return std::max(sending(bytes), handover.count() + (bytes / handover_rate.bytes_per_second()));
  }
};

/// Groups a schedule's connections into kinds, whose paths consist of the same types of link.
/// Millions of connections have only a few kinds, so costs are computed once for each kind.
class PathKinds {
 public:
  /// The arguments must outlive this object.
  PathKinds(const Schedule& schedule, const Fabric& fabric);

  int of(ConnectionId connection) const { return kinds_[connection]; }
  bool crosses_network(ConnectionId connection) const { return on_network_[of(connection)]; }
  const Striping& striping() const { return striping_; }
  /// The costs of each kind.
  std::vector<PathCosts> costs(const Profile& profile) const;

 private:
  const Fabric* fabric_;
  int thread_blocks_;
  bool point_to_point_;
  Striping striping_;
  IdVector<ConnectionId, int> kinds_;
  std::vector<const Connection*> representatives_;
  std::vector<bool> on_network_;
};

}  // namespace collsim
