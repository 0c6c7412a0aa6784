// The JSON reports. docs/commands.md lists their fields, which users' scripts rely on.
#pragma once

#include <string>

#include "algorithms/bound.hpp"
#include "base/version.hpp"
#include "sim/compare.hpp"

namespace collsim {

// `fabric_name` is the FABRIC as the user gave it.
std::string topo_report(const std::string& fabric_name, const Fabric& fabric);
std::string bound_report(const std::string& fabric_name, const Problem& problem, const Bound& bound,
                         std::optional<std::int64_t> trees_per_root);
std::string compare_report(const std::string& fabric_name, const Problem& problem,
                           const CompareRequest& request, const Comparison& comparison);
std::string list_report();

/// The report of `compare` without its fabric, and one of its results, for reports that go further.
nlohmann::ordered_json compare_json(const std::string& fabric_name, const Problem& problem,
                                    const CompareRequest& request, const Comparison& comparison);
nlohmann::ordered_json result_json(const Result& result);

}  // namespace collsim
