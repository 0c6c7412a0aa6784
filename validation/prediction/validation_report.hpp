// The JSON report of `validate`. docs/running.md lists its fields.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"
#include "validation/prediction/correct_results.hpp"

namespace collsim::real {

/// The fields of `inputs` are added to the report's `inputs`, after the problem's.
Json validation_report(const std::string& fabric_name, const Problem& problem, const Json& inputs,
                       const Validation& validation);

}  // namespace collsim::real
