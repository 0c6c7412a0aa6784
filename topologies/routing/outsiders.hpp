// Finds the GPUs and NICs outside a group, which the group's paths must avoid. See "Groups" in
// docs/collectives.md.
#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct Outsiders {
  /// The nodes that the group's paths must avoid. Empty if every node is allowed.
  NodeSet barred{};
  /// The outside GPUs that must relay because the group has no other path. The set is minimal.
  std::vector<NodeId> relays{};
};

/// True if the fabric names a GPU model, a host, a CPU, a NIC, an NVSwitch, NVLink or xGMI. The
/// GPUs of a textbook shape have none of these, and act as routers that forward for any group.
bool has_real_gpus(const Fabric& fabric);

/// Bars the GPUs that are not `members`, and their NICs, except where `root` would lose its path to
/// or from a member. Bars nothing in a textbook shape, whose GPUs act as routers.
Outsiders find_outsiders(const Fabric& fabric, std::span<const NodeId> members, NodeId root);

/// True if neither end of the link is in `barred`, which may be empty.
inline bool is_open(const Link& link, const NodeSet& barred) {
  return barred.empty() || (!barred[link.from] && !barred[link.to]);
}

}  // namespace collsim
