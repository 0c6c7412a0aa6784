// The JSON report of `whatif`. docs/sweeps.md lists its fields.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"
#include "sim/whatif/whatif.hpp"

namespace collsim {

Json whatif_report(const std::string& fabric_name, const Problem& problem,
                   const WhatIfRequest& request, const WhatIf& answer);

}  // namespace collsim
