#pragma once

#include <optional>

#include "sim/simulate.hpp"

namespace collsim {

/// Whether there are enough steps to a connection to repay what follows.
bool has_long_lanes(const Schedule& schedule);

/// Where no two flows can ever share a link or a GPU, each takes a time that is known beforehand,
/// and the job takes as long as its longest chain of steps. That needs no solver and no sorting of
/// events. Nothing if flows may share, if steps wait for other lanes, or if the job cannot finish.
std::optional<Simulation> longest_path(const Job& job, const Fabric& fabric,
                                       const Profile& profile);

}  // namespace collsim
