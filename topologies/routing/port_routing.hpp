// Routing by the number of a port, as D-mod-k does in a fat tree. Whatever the timing, flows to
// different ports of a leaf then come down different links, if the leaf has enough of them.
#pragma once

#include "topologies/routing/equal_paths.hpp"

namespace collsim {

class PortRouter {
 public:
  explicit PortRouter(const Fabric& fabric);

  /// `path`, laid on the one of its `choices` that belongs to the port at which it leaves the
  /// switches or, backward, to that at which it enters them.
  Path route(Path path, const PathChoices& choices, Direction direction) const;

 private:
  const Fabric* fabric_;
  IdVector<LinkId, int> ports_;  // of links between a switch and another kind of node; else -1
};

}  // namespace collsim
