// The FABRIC and LOG operands of `triage` and `calibrate`, and the flags that describe them.
#pragma once

#include <vector>

#include "cli/command.hpp"
#include "validation/calibration/experiment.hpp"

namespace collsim::cli {

/// `more`, then the flags for facts that a LOG or a FABRIC may lack.
std::vector<Flag> experiment_flags(std::vector<Flag> more);
/// Loads an experiment for each pair of FABRIC and LOG among the operands. Prints a note for the
/// rows that were left out.
std::vector<Experiment> experiments_from(const Arguments& arguments);

}  // namespace collsim::cli
