#pragma once

#include "base/io/json_reader.hpp"
#include "validation/prediction/run_record.hpp"

namespace collsim::real {

/// docs/validation.md lists the fields. `inputs` are added to those of the problem.
std::string validation_report(const std::string& fabric_name, const Problem& problem,
                              const Json& inputs, const Validation& validation);

}  // namespace collsim::real
