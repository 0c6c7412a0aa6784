// The table of `whatif`.
#pragma once

#include <string>

#include "sim/whatif/whatif.hpp"

namespace collsim::cli {

/// Each change and its effect, the worst first.
std::string whatif_table(const WhatIfRequest& request, const WhatIf& answer);

}  // namespace collsim::cli
