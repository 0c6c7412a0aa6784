#pragma once

#include "topologies/fabric.hpp"

namespace collsim {

/// Where `path` leads from `start`: to no node if it is broken, or names a link that is not there.
inline NodeId end_of_path(const Fabric& fabric, NodeId start, const Path& path) {
  for (const LinkId link : path) {
    if (!link.valid() || link.value >= fabric.links().count() || fabric.link(link).from != start)
      return {};
    start = fabric.link(link).to;
  }
  return start;
}

}  // namespace collsim
