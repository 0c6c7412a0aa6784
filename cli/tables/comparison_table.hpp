// The tables of `compare` for a single group.
#pragma once

#include <string>

#include "sim/compare.hpp"

namespace collsim::cli {

/// Each algorithm's time at each size, then each size's winner, then the skipped algorithms.
std::string comparison_table(const Comparison& comparison, const Profile& profile);

}  // namespace collsim::cli
