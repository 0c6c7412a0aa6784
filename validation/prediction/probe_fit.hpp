// Fits a profile to the probes of a run. See docs/running.md.
#pragma once

#include <string>
#include <vector>

#include "sim/network/driver.hpp"
#include "sim/profile.hpp"
#include "validation/measurements/run_record.hpp"

namespace collsim::real {

/// Fits `per_message` and `efficiency` for each link class that is the bottleneck of a probed path,
/// so that the simulator gives the probes' times. The collectives' times are not used. Warnings
/// about the fit are appended to `notes`.
Profile fit_probes(const Problem& problem, const RunRecord& record, std::vector<std::string>& notes,
                   SimGridDriver driver = SimGridDriver::fastest);

}  // namespace collsim::real
