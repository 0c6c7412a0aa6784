// The equal-cost alternatives to a path, among which flows can be balanced.
#pragma once

#include <set>
#include <vector>

#include "topologies/fabric.hpp"

namespace collsim {

/// The alternatives for one segment of a path, from hop `first` up to but not including hop `last`.
struct PathChoices {
  int first = 0;
  int last = 0;
  /// The links of all alternatives, in topological order. Null if the path has no alternative.
  const std::vector<LinkId>* links = nullptr;
};

/// Finds the paths that can replace a given path at no cost in latency. They have the same ends
/// and, hop by hop, links of the same latency and class. The class of a link between switches is
/// ignored.
class EqualPaths {
 public:
  explicit EqualPaths(const Fabric& fabric);

  /// Returns the alternatives to `path` that avoid the `barred` nodes. The result points into this
  /// object.
  PathChoices of(const Path& path, const NodeSet& barred);

 private:
  using Hops = std::vector<std::vector<LinkId>>;

  void collect_links(const Path& path, const NodeSet& barred, Direction direction, Hops& hops);
  void drop_dead_ends(NodeId start, Direction direction, Hops& hops);

  const Fabric* fabric_;
  IdVector<NodeId, int> position_;  // each node's one hop index, so that no path loops
  std::vector<NodeId> placed_;
  std::set<std::vector<LinkId>> known_;  // shared by paths between the same two switches
};

}  // namespace collsim
