#pragma once

#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim {

/// The id of a NIC's second or later connection to PCIe, as Socket Direct adapters have. It stays
/// a node apart until hosts are joined, since the NIC is no bridge between the host's devices.
std::string pcie_path_id(const std::string& nic, int path);

/// `options.nodes` copies of `host`, joined by their NICs. With one node or none, `host` itself.
Fabric join_hosts(Fabric host, const NetworkOptions& options);

}  // namespace collsim
