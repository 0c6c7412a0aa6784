// The JSON report of `synth`. docs/forests.md lists its fields.
#pragma once

#include <string>

#include "algorithms/forests/synthesis.hpp"
#include "base/io/json_reader.hpp"

namespace collsim {

Json synth_report(const std::string& fabric_name, const Problem& problem,
                  const ForestRequest& request, const Bound& bound, const Synthesis& synthesis);

}  // namespace collsim
