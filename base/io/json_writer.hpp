// Writing JSON reports: the common header fields, the rounding of numbers, and the final text.
#pragma once

#include <optional>
#include <string>

#include "base/io/json_reader.hpp"
#include "base/version.hpp"

namespace collsim::report {

/// Rounds `value` to twelve significant digits, as further digits are rounding error. Returns null
/// for nullopt.
Json figure(std::optional<double> value);
/// Returns the fields that start every report: format, version, command and inputs.
Json heading(const std::string& command, Json inputs);
/// Returns the report as indented text. Invalid UTF-8 is replaced by U+FFFD.
std::string text_of(const Json& report);

}  // namespace collsim::report
