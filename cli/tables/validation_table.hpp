// The table of `validate`.
#pragma once

#include <string>

#include "validation/prediction/validation.hpp"

namespace collsim::cli {

/// Each measured time beside its prediction, then the errors and whether the rankings agree.
std::string validation_table(const std::string& fabric_name, const Problem& problem,
                             const real::Validation& validation);

}  // namespace collsim::cli
