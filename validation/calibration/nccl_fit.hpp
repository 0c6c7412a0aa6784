// Fits the model of NCCL to rows that NCCL ran. See docs/nccl.md.
#pragma once

#include "validation/calibration/experiment.hpp"
#include "validation/calibration/parameter_fit.hpp"

namespace collsim {

struct FitRow {
  const Experiment* experiment;
  const LoggedCall* logged;
};

struct NcclFit {
  NcclCosts fitted;
  NcclCosts defaults;
  ParameterFit fit;
};

/// The rows of each experiment must be adjacent.
NcclFit fit_nccl_costs(const std::vector<FitRow>& rows);

}  // namespace collsim
