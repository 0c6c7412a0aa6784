#pragma once

#include "validation/prediction/validation.hpp"

namespace collsim::cli {

std::string validation_table(const std::string& fabric_name, const Problem& problem,
                             const real::Validation& validation);

}  // namespace collsim::cli
