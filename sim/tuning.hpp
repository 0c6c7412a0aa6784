#pragma once

#include <span>

#include "algorithms/algorithm.hpp"
#include "sim/profile.hpp"
#include "sim/search/traffic.hpp"
#include "sim/simulate.hpp"

namespace collsim {

struct Timing {
  Seconds time{};
  int slices = 1;
  bool search_cut_short = false;  ///< more slices may pay, but would take too long to try
  std::size_t schedule = 0;       ///< which of the candidates it is
  int protocol = 0;               ///< see Profile::under
};

/// The fastest of `candidates` at this size, under the fastest protocol that it can use. With
/// `automatic` for `slices`, the best of 1, 2, 4, ... slices is sought too; see docs/model.md.
Timing simulate_best(std::span<const Schedule> candidates, const Fabric& fabric,
                     const Profile& profile, Bytes size, int slices);

/// The same for many sizes, which share their preparation.
class Tuner {
 public:
  /// All that it is given must outlive it.
  Tuner(std::span<const Schedule> candidates, const Fabric& fabric, const Profile& profile,
        SimGridDriver driver = SimGridDriver::fastest);

  /// It may start SimGrid in this process, so call it inside run_isolated.
  Timing best(Bytes size, int slices) const;

 private:
  std::span<const Schedule> candidates_;
  const Fabric* fabric_;
  const Profile* profile_;
  SimGridDriver driver_;
  std::vector<TrafficCount> counts_;
};

}  // namespace collsim
