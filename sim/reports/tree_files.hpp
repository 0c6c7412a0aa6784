// The files that `synth --trees` writes. docs/algorithms.md gives the formats.
#pragma once

#include <string>

#include "algorithms/forests/synthesis.hpp"
#include "base/io/json_reader.hpp"

namespace collsim {

/// The JSON file: the fields of `report`, which is from synth_report, with the trees before its
/// `resolved_fabric`.
std::string trees_json(const Json& report, const Problem& problem, const Synthesis& synthesis);

/// ForestColl's tree XML.
std::string trees_xml(const Problem& problem, const Forest& forest);

}  // namespace collsim
