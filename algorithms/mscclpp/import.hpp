// Turns an MSCCL++ plan into a schedule, so that it can be simulated and run as it is written.
#pragma once

#include "algorithms/algorithm.hpp"
#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {

/// Returns the routed schedule of a plan that is right for `problem`. Where the problem's switches
/// do not reduce, a switch channel is read and written peer by peer.
Schedule schedule_of(const Document& plan, const Problem& problem);

/// Returns the plan as an algorithm, which proves it and checks that it suits the problem.
Algorithm execution_plan_algorithm(Document plan);
/// True if `algorithm` came from execution_plan_algorithm.
bool is_execution_plan(const Algorithm& algorithm);

}  // namespace collsim::mscclpp
