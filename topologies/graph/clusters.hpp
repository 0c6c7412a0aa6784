// Ways to divide a list of GPUs into parts that belong together.
#pragma once

#include <span>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// Disjoint lists of positions in a list of GPUs. Each ascends, as do their first members.
using Parts = std::vector<std::vector<int>>;

/// Gathers the positions that have equal labels.
Parts parts_by_label(std::span<const int> labels);

/// By `host`. A GPU with none stands alone.
Parts parts_by_host(const Fabric& fabric, std::span<const NodeId> gpus);

/// GPUs that have exactly the same neighbours, such as those of one leaf switch.
Parts parts_by_neighbours(const Fabric& fabric, std::span<const NodeId> gpus);

/// The hosts where every GPU names one. Otherwise the islands that links at least twice as wide
/// as those between them join; failing that, each GPU alone.
Parts find_boxes(const Fabric& fabric, std::span<const NodeId> gpus);

}  // namespace collsim
