// Builds a cluster from copies of one host, for --nodes.
#pragma once

#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim {

/// Returns the node id for a NIC's second or later PCIe connection, as Socket Direct adapters have.
/// The connection stays a separate node until hosts are joined, since a NIC does not forward
/// between the devices of its own host.
std::string pcie_path_id(const std::string& nic, int path);

/// Returns `options.nodes` copies of `host`, joined by their NICs. Returns `host` itself if
/// `options.nodes` is 1 or not set.
Fabric join_hosts(Fabric host, const NetworkOptions& options);

}  // namespace collsim
