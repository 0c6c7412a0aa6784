// The runner's names for topologies/system/descriptor.hpp.
#pragma once

#include "topologies/system/descriptor.hpp"

namespace collsim::real {

using os::Descriptor;
using os::system_error_text;
using os::would_block;

}  // namespace collsim::real
