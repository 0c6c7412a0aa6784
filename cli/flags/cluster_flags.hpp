// What triage, calibrate, predict and tune have in common.
#pragma once

#include "cli/command.hpp"
#include "validation/calibration/experiment.hpp"

namespace collsim::cli {

Group group_from(const Arguments& arguments, const Fabric& fabric);

/// `more`, then the flags that say what a LOG or a FABRIC does not.
std::vector<Flag> experiment_flags(std::vector<Flag> more);
/// One for each FABRIC and LOG among the operands. Says on standard error what was left out.
std::vector<Experiment> experiments_from(const Arguments& arguments);

/// Says on standard error what it assumed.
Layout layout_aloud(const Problem& problem);

Flag nccl_profile_flag();
/// The model of NCCL by default, whatever the fabric.
Profile nccl_profile_from(const Arguments& arguments, const Fabric& fabric, const Layout& layout);

}  // namespace collsim::cli
