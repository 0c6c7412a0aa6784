// The runner's names for topologies/system/launcher.hpp.
#pragma once

#include "topologies/system/launcher.hpp"

namespace collsim::real {

using os::Environment;
using os::environment_variable;
using os::find_launch;
using os::Launch;

}  // namespace collsim::real
