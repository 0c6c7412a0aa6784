// The table of `tune`.
#pragma once

#include <span>
#include <string>

#include "validation/calibration/tuner_table.hpp"

namespace collsim::cli {

/// The size ranges and methods for the first of the communicator `shapes`, and a count of the
/// others.
std::string tuning_table(const Profile& profile, std::span<const TunerShape> shapes);

}  // namespace collsim::cli
