// Fits a profile to measurements. See docs/calibration.md.
#pragma once

#include <span>

#include "validation/calibration/experiment.hpp"

namespace collsim {

struct FittedValue {
  std::string name;
  std::string value;
  std::string fallback;  ///< its default
  std::string status;    ///< "fitted", "loosely fitted" or "default"
  std::string meaning;
};

struct Calibration {
  Profile profile;
  std::vector<FittedValue> values{};
  std::vector<std::string> findings{};
};

Calibration calibrate(std::span<const Experiment> experiments);

}  // namespace collsim
