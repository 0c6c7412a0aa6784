// Partitions a list of GPUs into parts that belong together, such as hosts.
#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// A partition, as disjoint lists of positions in a list of GPUs. Each part is sorted, and the
/// parts are sorted by their first members.
using Parts = std::vector<std::vector<int>>;

/// Groups the positions that have equal labels.
Parts parts_by_label(std::span<const int> labels);

/// Groups GPUs by Node::host. A GPU without a host forms its own part.
Parts parts_by_host(const Fabric& fabric, std::span<const NodeId> gpus);

/// Groups GPUs that have exactly the same neighbours, such as the GPUs of one leaf switch.
Parts parts_by_neighbours(const Fabric& fabric, std::span<const NodeId> gpus);

/// Groups GPUs by host if every GPU names one. Otherwise returns the components whose internal
/// links are at least twice as wide as the links between them or, failing that, each GPU alone.
Parts find_boxes(const Fabric& fabric, std::span<const NodeId> gpus);

}  // namespace collsim
