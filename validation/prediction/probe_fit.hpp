#pragma once

#include "validation/prediction/run_record.hpp"

namespace collsim::real {

/// Fits each class of link to the exchanges whose path it limits. No collective's time is used.
/// What the user should know of the fit is added to `notes`.
Profile fit_probes(const Problem& problem, const RunRecord& record,
                   std::vector<std::string>& notes);

}  // namespace collsim::real
