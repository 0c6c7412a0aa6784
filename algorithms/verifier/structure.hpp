#pragma once

#include <fmt/core.h>

#include "algorithms/verifier.hpp"

namespace collsim::verifier {

template <class... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw ScheduleFault(fault, fmt::format(format, std::forward<Args>(args)...));
}

/// "output[3]"
std::string describe(Buffer buffer, int chunk);

/// The checks that need no execution: indices, the form of steps, and the pairing of sends with
/// receives.
void check_structure(const Schedule& schedule);

void check_placement(const Schedule& schedule, const Problem& problem);

}  // namespace collsim::verifier
