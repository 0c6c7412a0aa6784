// The tables of `compare` for a single group.
#pragma once

#include <string>

#include "sim/compare.hpp"

namespace collsim::cli {

/// The line that names the profile, and says where its figures come from.
std::string profile_line(const Profile& profile);

/// NCCL beside the best other algorithm, then each size's winner, then every algorithm's times.
std::string comparison_table(const Comparison& comparison, const Profile& profile);

}  // namespace collsim::cli
