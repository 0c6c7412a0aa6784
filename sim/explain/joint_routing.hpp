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

enum class Routing : std::uint8_t {
  own,             ///< the paths that each group takes alone, spread over their equals
  minimal,         ///< the same, with no detour among switches, as under ECMP
  by_destination,  ///< minimal paths, chosen by the port at their end
  by_source,       ///< minimal paths, chosen by the port at their start
  fresh,           ///< each group's laid again round the traffic of the others, and spread
};

/// Moves the connections of groups out of each other's way. It simulates each group alone, so as
/// to know when each connection is busy.
class JointRouter {
 public:
  /// The arguments must outlive it.
  JointRouter(std::span<const GroupJob> groups, const Profile& profile, SimGridDriver driver);

  /// The jobs' schedules with those paths. Empty if they promise no gain over the routings so far.
  std::vector<Schedule> route(Routing routing);

 private:
  std::vector<Path> minimal_paths() const;
  std::vector<Path> port_paths(Direction direction);
  std::vector<Path> fresh_paths() const;
  std::vector<Path> paths_of(Routing routing);
  double busiest_link(const std::vector<Path>& paths) const;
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
  std::vector<double> periods_;
  std::set<std::vector<Path>> tried_;
  double least_busiest_;  // of those
};

/// For a fabric that routes by ECMP: the schedules, where flows of different groups between the
/// same two GPUs have hashes of their own. Empty if there are no such flows.
std::vector<Schedule> hashed_together(std::span<const GroupJob> groups);

}  // namespace collsim
