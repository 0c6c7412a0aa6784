#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "topologies/fabric.hpp"
#include "topologies/link_loads.hpp"
#include "topologies/path_finder.hpp"

namespace collsim {

struct Demand {
  NodeId from;
  NodeId to;
  double volume = 1;  ///< in any unit: only ratios matter
};

/// Gives each demand one path, deterministically. Paths may relay through GPUs.
///
/// A demand first takes the shortest of its widest paths, and the least loaded of those. Then
/// demands move to other paths, even longer ones, if that relieves the busiest link.
class Router {
 public:
  explicit Router(const Fabric& fabric) : fabric_(&fabric), finder_(fabric) {}

  /// Routes demands that are active together. An InputError if one has no path.
  std::vector<Path> route(std::span<const Demand> demands);
  /// The same, round traffic that is there already and cannot move.
  std::vector<Path> route(std::span<const Demand> demands, const LinkLoads& background);

 private:
  using Labels = IdVector<NodeId, double>;

  std::vector<Path> widest_shortest(std::span<const Demand> demands, std::span<const int> order,
                                    LinkLoads loads);
  void relieve(std::span<const Demand> demands, std::span<const int> order, LinkLoads loads,
               std::vector<Path>& paths);
  const Labels& slowness_to(NodeId to);
  const Labels& length_to(NodeId to, double slowest);
  double slowness(LinkId link) const;
  double length(LinkId link) const;

  const Fabric* fabric_;
  PathFinder finder_;
  std::map<NodeId, Labels> slowness_to_;
  std::map<std::pair<NodeId, double>, Labels> length_to_;
};

}  // namespace collsim
