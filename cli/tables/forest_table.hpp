// The table of `synth`.
#pragma once

#include <string>

#include "algorithms/forests/synthesis.hpp"

namespace collsim::cli {

/// The forest's algbw against the bound, the reason for any gap, and each phase's trees.
std::string describe_forests(const ForestRequest& request, const Synthesis& synthesis,
                             const Bound& bound);

}  // namespace collsim::cli
