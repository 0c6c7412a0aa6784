// Writes a simulation's timeline as a Perfetto trace.
#pragma once

#include <span>
#include <string>

#include "sim/model/job.hpp"

namespace collsim {

/// A recorded timeline in the JSON trace event format, which Perfetto opens: a process for each
/// rank, a track for each lane, and counters for links. Each job must have its `gpus` set.
std::string perfetto_trace(const std::string& title, const Timeline& timeline,
                           std::span<const Job> jobs, const Fabric& fabric);

}  // namespace collsim
