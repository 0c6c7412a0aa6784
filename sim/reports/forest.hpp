// The JSON report of `synth`. docs/algorithms.md lists its fields.
#pragma once

#include <string>

#include "algorithms/flows/multipath.hpp"
#include "base/io/json_reader.hpp"
#include "sim/pareto.hpp"

namespace collsim {

Json synth_report(const std::string& fabric_name, const Problem& problem,
                  const ForestRequest& request, const Bound& bound, const Synthesis& synthesis);

/// Adds the fields of `synth --size`.
void add_front(Json& report, const std::vector<FrontPoint>& front, Bytes size,
               const Profile& profile);

Json paths_report(const std::string& fabric_name, const Problem& problem, const Bound& bound,
                  const Multipath& paths);

}  // namespace collsim
