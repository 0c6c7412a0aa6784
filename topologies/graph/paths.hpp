// Following a fabric's links without costs: along a given path, or to every reachable node.
#pragma once

#include <span>

#include "topologies/fabric.hpp"

namespace collsim {

/// Returns the node to which `path` leads from `start`. The id is invalid if the path is broken or
/// names a link that the fabric lacks.
NodeId end_of_path(const Fabric& fabric, NodeId start, const Path& path);

/// Returns the nodes that `start` reaches along any of `directions` without entering a `barred`
/// node.
NodeSet reachable_avoiding(const Fabric& fabric, NodeId start,
                           std::span<const Direction> directions, const NodeSet& barred);

}  // namespace collsim
