// The table of `sweep`.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"

namespace collsim::cli {

/// The bound and the winners of each case, then why points were skipped or failed.
std::string sweep_table(const Json& report);

}  // namespace collsim::cli
