// Checks that an imported fabric reproduces SimGrid's routes.
#pragma once

#include <string>
#include <vector>

#include "sim/platform/route_graph.hpp"
#include "sim/platform/route_table.hpp"

namespace collsim::platform {

/// Returns sentences that tell where our router may leave the platform's routes. A RunError if a
/// route is not a path of the graph. Of a large platform's routes, a sample is checked.
std::vector<std::string> check_routes(const RouteTable& table, const RouteGraph& graph);

}  // namespace collsim::platform
