// The GPUs and NICs that a group leaves alone. See "Groups" in docs/model.md.
#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

struct Outsiders {
  /// The nodes that the group's paths may not touch. Empty if they may touch all.
  NodeSet barred{};
  /// The GPUs outside the group that must forward, as it has no other path. None can be spared.
  std::vector<NodeId> relays{};
};

/// Bars the GPUs that are not `members`, and their NICs, but for those without which `root` would
/// lose its path to or from a member.
Outsiders find_outsiders(const Fabric& fabric, std::span<const NodeId> members, NodeId root);

/// True if neither end of the link is among the `barred`, which may be empty.
inline bool is_open(const Link& link, const NodeSet& barred) {
  return barred.empty() || (!barred[link.from] && !barred[link.to]);
}

}  // namespace collsim
