// Adds groups and explanations to the report of `compare`, whose other fields are in
// sim/report.cpp. docs/commands.md lists its fields.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"
#include "sim/explain/together.hpp"

namespace collsim {

/// The fields of compare_json, plus `groups` if several groups ran at once, and an `explanation`
/// in each result if --explain was given.
Json joint_compare_report(const std::string& fabric_name, const CompareRequest& request,
                          const JointComparison& joint);

}  // namespace collsim
