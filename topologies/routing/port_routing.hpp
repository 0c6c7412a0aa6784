// Routing by port number, as D-mod-k does in a fat tree. Whatever the timing, flows to different
// ports of a leaf then use different downlinks, if the leaf has enough downlinks.
#pragma once

#include "topologies/routing/equal_paths.hpp"

namespace collsim {

class PortRouter {
 public:
  explicit PortRouter(const Fabric& fabric);

  /// Returns the alternative among `choices` that is assigned to the port at which `path` leaves
  /// the switches or, backward, at which it enters them.
  Path route(Path path, const PathChoices& choices, Direction direction) const;

 private:
  const Fabric* fabric_;
  IdVector<LinkId, int> ports_;  // numbers the links between a switch and a non-switch; else -1
};

}  // namespace collsim
