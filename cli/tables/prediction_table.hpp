// The table of `predict`.
#pragma once

#include <string>

#include "validation/calibration/forecast.hpp"

namespace collsim::cli {

/// The predicted time, bandwidths and NCCL's method at each size.
std::string prediction_table(const Problem& problem, const NcclForecast& forecast);

}  // namespace collsim::cli
