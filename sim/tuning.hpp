#pragma once

#include <span>

#include "algorithms/algorithm.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct Timing {
  Seconds time{};
  int slices = 1;
  bool search_cut_short = false;  ///< more slices may pay, but would take too long to try
  std::size_t schedule = 0;       ///< which of the candidates it is
  int protocol = 0;               ///< see Profile::under
};

/// The fastest of `candidates` at this size. With `automatic` for `slices`, each is simulated in
/// 1, 4, 16, ... slices for as long as more can pay. The profile's fastest protocol is taken.
Timing simulate_best(std::span<const Schedule> candidates, const Fabric& fabric,
                     const Profile& profile, Bytes size, int slices);

}  // namespace collsim
