// Runs all the ranks of a job as child processes on this host.
#pragma once

#include <functional>
#include <string>

#include "validation/team/rendezvous.hpp"

namespace collsim::real {

/// Forks a process for each rank, and returns what rank 0's `work` returns. `rendezvous` comes from
/// open_rendezvous. If a rank fails, ends the others and throws the cause. No rank outlives this
/// process.
std::string run_local_ranks(Rendezvous rendezvous, Seconds timeout,
                            const std::function<std::string(Rendezvous)>& work);

}  // namespace collsim::real
