#pragma once

#include "topologies/fabric.hpp"
#include "topologies/fabric_options.hpp"

namespace collsim {

/// `options.nodes` copies of `host`, joined by their NICs. With one node or none, `host` itself.
Fabric join_hosts(Fabric host, const NetworkOptions& options);

}  // namespace collsim
