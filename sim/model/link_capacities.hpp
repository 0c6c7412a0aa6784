// Links that carry jobs under different protocols, each of which gets another share of a link's
// bandwidth. See "Profiles" in docs/model.md.
#pragma once

#include <span>

#include "sim/model/job.hpp"
#include "sim/profile.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

/// The capacities that a simulation of some jobs shares out.
class LinkCapacities {
 public:
  LinkCapacities(std::span<const Job> jobs, const Fabric& fabric, const Striping& striping,
                 const Profile& profile);

  /// Those of the fabric's links. After them come caps, each of which holds one protocol to its own
  /// share of a link.
  const IdVector<LinkId, Bandwidth>& all() const { return capacities_; }
  /// A path of lead links, and then the caps that this protocol meets on it.
  Path with_caps(Path path, int protocol) const;

 private:
  IdVector<LinkId, Bandwidth> capacities_;
  std::map<std::pair<LinkId, int>, LinkId> caps_;
};

}  // namespace collsim
