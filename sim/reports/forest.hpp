// What `synth` writes. docs/forests.md gives the formats.
#pragma once

#include <string>

#include "algorithms/forests/synthesis.hpp"

namespace collsim {

/// With `with_trees`, this is also the trees' JSON file.
std::string synth_report(const std::string& fabric_name, const Problem& problem,
                         const ForestRequest& request, const Bound& bound,
                         const Synthesis& synthesis, bool with_trees);

/// ForestColl's tree XML.
std::string trees_xml(const Problem& problem, const Forest& forest);

}  // namespace collsim
