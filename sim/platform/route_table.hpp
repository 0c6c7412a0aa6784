// The routes between a platform's hosts, as lists of the links that they cross.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/flat_lists.hpp"
#include "sim/platform/screening.hpp"
#include "sim/platform/simgrid_parser.hpp"
#include "topologies/fabric.hpp"

namespace collsim::platform {

/// A host, or a link that some route crosses. Each half of a SPLITDUPLEX link is a hop of its own.
struct Hop {
  std::string name;
  Bandwidth bandwidth{};      ///< 0 for a host, and for a FATPIPE link that limits no route
  Seconds latency{};          ///< 0 for a host
  bool is_direction = false;  ///< true for one direction of a link, rather than for both
  int reverse = -1;           ///< the other direction, if a route crosses it
};

struct RouteTable {
  int hosts = 0;
  std::vector<Hop> hops;  ///< the hosts come first, in rank order
  /// Each is a host, the links, and a host. A large flat cluster has only enough of its routes to
  /// show every pair of hops that follow one another.
  FlatLists<int> routes;
  /// The number of leading routes that join representative hosts.
  int representative_routes = 0;
  std::vector<std::string> assumptions;
};

RouteTable make_route_table(const ParsedPlatform& platform, const ScreenedPlatform& file);

/// The link's bandwidth and latency, and no class. An InputError if either is out of range.
Wire wire_of(const ParsedLink& link);

}  // namespace collsim::platform
