// The virtual network on which emulation runs.
#pragma once

#include <map>
#include <set>

#include "topologies/fabric.hpp"
#include "validation/backends/backend.hpp"
#include "validation/emulation/namespaces.hpp"

namespace collsim::real {

/// A fabric made of network namespaces, one for each node, with a veth pair and a token bucket for
/// each direction of each link.
///
/// Each path has its own IP address at its far end, and only the nodes along the path have routes
/// to that address. Control messages, acknowledgements and credits go through an unshaped hub.
class ShapedNetwork {
 public:
  static constexpr int frame_bytes = 9000;
  /// The share of a link that is left after the headers of Ethernet, IP and TCP.
  static constexpr double goodput = (frame_bytes - 52.0) / (frame_bytes + 14.0);

  /// Builds the GPUs and the links that `paths` use, and leaves this process in the hub's
  /// namespace. The process can never return to the host's network, so fork one for this.
  ShapedNetwork(const Fabric& fabric, const std::set<Path>& paths);

  static Address hub_address();
  const PathHosts& path_hosts() const { return path_hosts_; }
  /// Moves this thread to a GPU's namespace, and returns its address there.
  Address enter(NodeId gpu) const;
  /// Returns the bytes that the kernel has counted on each link, headers included.
  std::map<LinkId, std::uint64_t> carried_bytes() const;

 private:
  const Fabric& fabric_;
  std::set<LinkId> links_;
  PathHosts path_hosts_;
  std::map<NodeId, NetworkNamespace> nodes_;
  std::optional<NetworkNamespace> hub_;
};

}  // namespace collsim::real
