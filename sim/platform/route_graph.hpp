// Makes a fabric in which each of a platform's routes is a path.
#pragma once

#include <string_view>
#include <vector>

#include "sim/platform/route_table.hpp"
#include "topologies/fabric.hpp"

namespace collsim::platform {

/// The class of the links that only lead to and from the platform's own, and never limit a flow.
inline constexpr std::string_view connector_class = "connector";

struct RouteGraph {
  Fabric fabric;
  /// By hop. A host has no link, nor has a FATPIPE link with neither latency nor effect.
  std::vector<LinkId> links;
};

/// Each hop is one one-way link, which all the routes that share it pass through.
RouteGraph make_route_graph(const RouteTable& table);

}  // namespace collsim::platform
