// Fits a profile to measurements. See docs/nccl.md.
#pragma once

#include <span>

#include "validation/calibration/experiment.hpp"

namespace collsim {

/// One parameter of the fitted profile, as text for tables and reports.
struct FittedValue {
  std::string name;
  std::string value;
  std::string default_value;  ///< the value before the fit
  std::string status;         ///< "fitted", "loosely fitted" or "default"
  std::string meaning;
};

struct Calibration {
  Profile profile;
  std::vector<FittedValue> values{};
  std::vector<std::string> findings{};  ///< sentences for the user, such as an assumed NCCL_PROTO
  std::vector<double> errors{};         ///< the mean_error of each experiment under `profile`
};

/// Fits the model of NCCL to the rows that NCCL ran, and the simulator's costs to the rows of
/// collsim's own algorithms.
Calibration calibrate(std::span<const Experiment> experiments);

}  // namespace collsim
