// Paths for groups that run at once. See "Routing" in docs/model.md.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "algorithms/problem.hpp"
#include "sim/model/job.hpp"
#include "sim/network/flow_network.hpp"
#include "sim/profile.hpp"
#include "topologies/routing/flow_balancing.hpp"

namespace collsim {

/// A group's collective, with the paths that it takes alone.
struct GroupJob {
  const Problem* problem;
  Job job;
  Seconds alone;
};

/// A strategy for routing the groups together.
enum class Routing : std::uint8_t {
  own,             ///< the paths that each group takes alone, balanced over equal-cost paths
  minimal,         ///< like `own`, but with no detour among switches, as under ECMP
  by_destination,  ///< minimal paths, chosen by the destination's port
  by_source,       ///< minimal paths, chosen by the source's port
  rerouted,        ///< each group rerouted around the others' traffic, and then balanced
};

/// Reroutes the connections of concurrent groups to reduce contention. It simulates each group
/// alone to learn when each connection is busy.
class JointRouter {
 public:
  /// The arguments must outlive the router.
  JointRouter(std::span<const GroupJob> groups, const Profile& profile, SimGridDriver driver);

  /// The jobs' schedules, rerouted. Empty if the routing promises no gain over earlier routings.
  std::vector<Schedule> route(Routing routing);

 private:
  std::vector<Path> minimal_paths() const;
  std::vector<Path> port_paths(Direction direction);
  std::vector<Path> rerouted_paths() const;
  std::vector<Path> paths_of(Routing routing);
  double peak_link_load(const std::vector<Path>& paths) const;
  std::vector<PathChoices> choices_of(const std::vector<Path>& paths);
  std::vector<Path> balanced(std::vector<Path> paths);
  void record_rates();

  std::span<const GroupJob> groups_;
  const Fabric& fabric_;
  const Profile& profile_;
  SimGridDriver driver_;
  EqualPaths equal_paths_;
  // These three hold the connections of all groups, one group after another.
  std::vector<Path> own_paths_;
  std::vector<double> bytes_;
  std::vector<TimedFlow> flows_;  // empty until their rates are recorded
  std::vector<double> periods_;   ///< the length of each period of the flows' rates
  std::set<std::vector<Path>> tried_;
  double best_peak_load_;  // the lowest peak link load among `tried_`
};

/// For a fabric that routes by ECMP: the schedules, rehashed so that flows of different groups
/// between the same two GPUs hash independently. Empty if that moves no flow.
std::vector<Schedule> rehash_shared_flows(std::span<const GroupJob> groups);

}  // namespace collsim
