// Link capacities for jobs under different protocols, each of which uses a link with a different
// efficiency. See "Profiles" in docs/model.md.
#pragma once

#include <span>

#include "sim/model/job.hpp"
#include "sim/profile.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

/// The capacity constraints of one simulation.
class LinkCapacities {
 public:
  LinkCapacities(std::span<const Job> jobs, const Fabric& fabric, const Striping& striping,
                 const Profile& profile);

  /// The capacities of the fabric's links, followed by caps. A cap is a virtual link that limits
  /// one protocol to the bandwidth that it would get from a real link alone.
  const IdVector<LinkId, Bandwidth>& all() const { return capacities_; }
  /// Appends this protocol's caps to a path of lead links.
  Path with_caps(Path path, int protocol) const;

 private:
  IdVector<LinkId, Bandwidth> capacities_;
  std::map<std::pair<LinkId, int>, LinkId> caps_;
};

}  // namespace collsim
