// The text of `list`.
#pragma once

#include <string>

namespace collsim::cli {

/// Each preset and each algorithm, with its options and their defaults.
std::string list_table();

}  // namespace collsim::cli
