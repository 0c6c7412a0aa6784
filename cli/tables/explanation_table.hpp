// The tables of `compare` for --explain, and for several groups at once.
#pragma once

#include <string>

#include "sim/explain/together.hpp"

namespace collsim::cli {

/// A group's times when it runs alone and when it runs with the other groups.
std::string slowdown_table(const GroupComparison& group);

/// Each result's critical path, then the busiest and the idle links of each result at the largest
/// size. Empty without --explain.
std::string explanation_tables(const JointComparison& joint);

}  // namespace collsim::cli
