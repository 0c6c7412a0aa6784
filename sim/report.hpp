// The library's reports as text, and the JSON of `compare`. sim/reports/ has the other builders.
// docs/commands.md lists their fields, which users' scripts rely on.
#pragma once

#include <string>

#include "algorithms/bound.hpp"
#include "base/version.hpp"
#include "sim/compare.hpp"

namespace collsim {

// Each returns what its command writes with --json. `fabric_name` is the FABRIC as the user gave
// it.
std::string topo_report(const std::string& fabric_name, const Fabric& fabric);
std::string bound_report(const std::string& fabric_name, const Problem& problem, const Bound& bound,
                         std::optional<std::int64_t> trees_per_root);
std::string compare_report(const std::string& fabric_name, const Problem& problem,
                           const CompareRequest& request, const Comparison& comparison);
std::string list_report();

/// The report of `compare` without its `resolved_fabric`, for a caller to add to.
nlohmann::ordered_json compare_json(const std::string& fabric_name, const Problem& problem,
                                    const CompareRequest& request, const Comparison& comparison);
/// One entry of that report's `results`.
nlohmann::ordered_json result_json(const Result& result);

}  // namespace collsim
