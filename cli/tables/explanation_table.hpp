#pragma once

#include <string>

#include "sim/explain/together.hpp"

namespace collsim::cli {

/// Each group's times alone and together.
std::string slowdown_table(const GroupComparison& group);

/// Where the time went in each result, and the links of those at the largest size.
std::string explanation_tables(const JointComparison& joint);

}  // namespace collsim::cli
