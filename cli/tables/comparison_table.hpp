#pragma once

#include <string>

#include "sim/compare.hpp"

namespace collsim::cli {

/// Every time, then each size's winner, then what was skipped.
std::string comparison_table(const Comparison& comparison, const Profile& profile);

}  // namespace collsim::cli
