// SimGrid's links have no ends: a route just lists them. This finds where they meet.
#pragma once

#include <vector>

#include "sim/platform/route_table.hpp"

namespace collsim::platform {

/// A place where traffic can pass from any hop of `from` to any of `to`.
struct Junction {
  std::vector<int> from;
  std::vector<int> to;
};

/// Returns junctions that allow every step of every route. Where one-way links meet as at a switch,
/// the junction is that switch. Elsewhere a junction allows only steps that some route takes, and
/// turning back, so that no path gets round a shared link.
std::vector<Junction> find_junctions(const RouteTable& table);

}  // namespace collsim::platform
