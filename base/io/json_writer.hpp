// What every JSON report starts with, and how its numbers and text are written.
#pragma once

#include <optional>
#include <string>

#include "base/io/json_reader.hpp"
#include "base/version.hpp"

namespace collsim::report {

/// Twelve digits, as the rest are rounding errors; null if empty.
Json figure(std::optional<double> value);
Json heading(const std::string& command, Json inputs);
std::string text_of(const Json& report);

}  // namespace collsim::report
