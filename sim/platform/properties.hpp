// The fabric data that SimGrid's format lacks is stored in `<prop>` elements, as our JSON: the
// ends and classes of links, and the kinds, hosts and models of nodes.
#pragma once

#include <optional>
#include <pugixml.hpp>
#include <string>

#include "sim/platform/simgrid_parser.hpp"
#include "topologies/fabric.hpp"

namespace collsim::platform {

/// The name that a platform of ours gives the link with this position in the fabric's JSON.
std::string link_name(std::size_t position);

void add_property(pugi::xml_node parent, const std::string& id, const std::string& value);

/// Adds the properties to the finished `zone`, which has the nodes and links of `fabric` in order.
void attach_properties(pugi::xml_node zone, const Fabric& fabric);

/// True if the platform with this root element was written by us.
bool has_properties(pugi::xml_node root);

/// The fabric that a platform of ours was written from, with the bandwidths and latencies that the
/// file now has. Empty if its hosts, links or routes have since been changed in another way.
std::optional<Fabric> fabric_from_properties(pugi::xml_node root, const ParsedPlatform& platform);

}  // namespace collsim::platform
