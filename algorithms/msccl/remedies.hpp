#pragma once

#include "algorithms/msccl/export.hpp"

namespace collsim::msccl {

/// What to change when `schedule`, which `choice` built with `settings`, passes a runtime's limits.
/// Each remedy is tried before it is offered.
std::vector<std::string> remedies(const AlgorithmChoice& choice, const Settings& settings,
                                  const Schedule& schedule, const Problem& problem,
                                  const ExportOptions& options);

}  // namespace collsim::msccl
