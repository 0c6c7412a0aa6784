// The version of this build of collsim.
#pragma once

#include <string>

namespace collsim {

/// Returns the version as MAJOR.MINOR.PATCH.
std::string version();

}  // namespace collsim
