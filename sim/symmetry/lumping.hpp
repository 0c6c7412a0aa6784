// Keeps one of each class of ranks, lanes, connections and links that a simulation cannot tell
// apart. See "Lumping" in docs/model.md.
#pragma once

#include <optional>

#include "algorithms/schedule.hpp"
#include "sim/model/job_costs.hpp"

namespace collsim {

/// The members of a class do the same at every moment. So one flow stands for those of its class,
/// with their total weight, on a link that has the total bandwidth of its own class.
struct Lumping {
  /// Good only for timing. A rank that is not kept has no lanes, and a path is that of one member.
  Schedule schedule;
  IdVector<Rank, IdVector<LaneId, int>> lanes{};  ///< of its own rank that each lane stands for
  // How many each stands for, over a common factor.
  IdVector<ConnectionId, double> connections{};
  IdVector<LinkId, double> links{};      ///< for a link that is kept
  IdVector<LinkId, LinkId> kept_link{};  ///< for the lead link of each pool
  double common_factor = 1;
  JobScale scale{};  ///< of the whole schedule
};

/// The schedule may be folded, and must have blocks of one size. Empty if that gains little, unless
/// `always` is true.
std::optional<Lumping> lump(const Schedule& schedule, const Fabric& fabric, bool always);

}  // namespace collsim
