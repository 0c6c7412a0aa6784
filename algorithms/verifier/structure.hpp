// The verifier's static checks, and its way of reporting a fault.
#pragma once

#include <fmt/format.h>

#include "algorithms/verifier.hpp"

namespace collsim::verifier {

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw ScheduleFault(fault, fmt::format(format, std::forward<Args>(args)...));
}

/// Returns text such as "output[3]".
std::string describe(Buffer buffer, int chunk);

/// Runs the checks that need no execution: indices, the form of steps, and the pairing of sends
/// with receives.
void check_structure(const Schedule& schedule);

/// Checks that the schedule is for `problem`, and that each path joins its ranks over allowed
/// links.
void check_placement(const Schedule& schedule, const Problem& problem);

}  // namespace collsim::verifier
