// What the `main` of collsim and of collsim-run share: signals, error messages and exit statuses.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace collsim::cli {

/// Calls `work` with the arguments and returns the exit status. Prints the message of any
/// exception, and returns 2 for an InputError or 1 for any other.
int run_program(int argc, char** argv, const std::function<void(std::vector<std::string>)>& work);

}  // namespace collsim::cli
