// Chooses the fastest schedule, protocol and number of slices for a size.
#pragma once

#include <span>

#include "algorithms/algorithm.hpp"
#include "sim/profile.hpp"
#include "sim/search/candidate.hpp"
#include "sim/simulate.hpp"

namespace collsim {

/// The best time that tuning found, and the choices that give it.
struct Timing {
  Seconds time{};
  int slices = 1;
  bool search_cut_short = false;  ///< more slices may be faster, but are too slow to simulate
  std::size_t schedule = 0;       ///< an index into the candidates
  int protocol = 0;               ///< see Profile::under
  // The inexact shortcuts behind the time; see docs/model.md.
  bool rounded_chunks = false;
  bool steady_state = false;
};

/// The fastest of `candidates` at this size, under the fastest protocol that it can use. If
/// `slices` is `automatic`, 1, 2, 4, ... slices are searched too; see docs/model.md.
Timing simulate_best(std::span<const Schedule> candidates, const Fabric& fabric,
                     const Profile& profile, Bytes size, int slices,
                     SimGridDriver driver = SimGridDriver::fastest);

/// Does what simulate_best does for many sizes, analysing each schedule only once.
class Tuner {
 public:
  /// The arguments must outlive the tuner.
  Tuner(std::span<const Schedule> candidates, const Fabric& fabric, const Profile& profile,
        SimGridDriver driver = SimGridDriver::fastest);

  /// The best timing at `size`. This may start SimGrid in this process, so call it inside
  /// run_isolated.
  Timing best(Bytes size, int slices) const;

 private:
  std::vector<Candidate> candidates_;
  std::vector<bool> may_use_ll128_;  // for each candidate
  const Profile* profile_;
};

}  // namespace collsim
