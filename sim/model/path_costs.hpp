#pragma once

#include <vector>

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

/// What a message pays on a path, with nothing else running.
struct PathCosts {
  Seconds per_message{};
  Seconds latency{};
  Bandwidth narrowest;  ///< over all its stripes
};

/// Sorts a schedule's connections by the wires that their paths are made of. Millions of
/// connections have a handful of kinds, and a profile need price only those.
class PathKinds {
 public:
  /// Both must outlive it.
  PathKinds(const Schedule& schedule, const Fabric& fabric);

  int of(ConnectionId connection) const { return kinds_[connection]; }
  const Striping& striping() const { return striping_; }
  /// By kind.
  std::vector<PathCosts> costs(const Profile& profile) const;

 private:
  const Fabric* fabric_;
  Striping striping_;
  IdVector<ConnectionId, int> kinds_;
  std::vector<const Path*> examples_;
};

}  // namespace collsim
