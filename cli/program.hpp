#pragma once

#include <functional>
#include <string>
#include <vector>

namespace collsim::cli {

/// The body of a `main`. Turns what `work` throws into a message and an exit status.
int run_program(int argc, char** argv, const std::function<void(std::vector<std::string>)>& work);

}  // namespace collsim::cli
