#pragma once

#include <set>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// The ways to lay one stretch of a path, from position `first` up to `last`.
struct PathChoices {
  int first = 0;
  int last = 0;
  /// Their links, each after all that can come before it. Null if the path has no equal.
  const std::vector<LinkId>* links = nullptr;
};

/// Finds the paths that could stand in for a given one at no cost in latency: those between the
/// same ends whose links have, hop by hop, the same latency and, unless they join switches, class.
class EqualPaths {
 public:
  explicit EqualPaths(const Fabric& fabric);

  /// They touch none of the `barred` nodes. The result points into this object.
  PathChoices of(const Path& path, const NodeSet& barred);

 private:
  using Hops = std::vector<std::vector<LinkId>>;

  void spread(const Path& path, const NodeSet& barred, Direction direction, Hops& hops);
  void drop_dead_ends(NodeId start, Direction direction, Hops& hops);

  const Fabric* fabric_;
  IdVector<NodeId, int> position_;  // on the paths; a node has only one, so that no path loops
  std::vector<NodeId> placed_;
  std::set<std::vector<LinkId>> known_;  // many paths cross between the same two switches
};

}  // namespace collsim
