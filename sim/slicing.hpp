#pragma once

#include "algorithms/schedule.hpp"
#include "sim/profile.hpp"

namespace collsim {

struct Timing {
  Seconds time{};
  int slices = 1;
};

/// Simulates with 1, 4, 16, ... slices for as long as more can pay, and returns the fastest.
Timing simulate_best_slicing(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                             Bytes size);

}  // namespace collsim
