// Advice for an export that was refused: the options with which it would succeed, and their cost.
#pragma once

#include <string>

#include "algorithms/msccl/export.hpp"

namespace collsim::msccl {

/// True if the option counts rings, trees or copies, each of which carries a share of the data.
bool is_parallelism_option(const AlgorithmOption& option);

/// Returns `options` without `power_of_two_chunks` if `choice` asks for a number of shares that is
/// not a power of two.
ExportOptions options_for(const AlgorithmChoice& choice, ExportOptions options);

/// Advice for a `schedule` that does not fit, which `choice` built with `settings`. Each option is
/// tried before it is offered.
std::string tested_advice(const AlgorithmChoice& choice, const Settings& settings,
                          const Schedule& schedule, const Problem& problem,
                          const ExportOptions& options);

/// Advice for a schedule too large to try options on: the most shares that counting does not rule
/// out. `ideal_link_time` is that of the refused schedule.
std::string estimated_advice(const AlgorithmChoice& choice, const Settings& settings,
                             double ideal_link_time, const Problem& problem,
                             const ExportOptions& options);

}  // namespace collsim::msccl
