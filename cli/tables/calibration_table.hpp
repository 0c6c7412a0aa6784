// The tables of `calibrate`.
#pragma once

#include <span>
#include <string>

#include "validation/calibration/calibrate.hpp"

namespace collsim::cli {

/// The fitted parameters, then the error on each log before and after the fit.
std::string calibration_tables(std::span<const Experiment> experiments,
                               const Calibration& calibration);

}  // namespace collsim::cli
