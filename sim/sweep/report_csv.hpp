// A sweep's report as CSV.
#pragma once

#include <string>

#include "base/io/json_reader.hpp"

namespace collsim {

/// Returns a row for each point of a report from sweep_report. Text is escaped so that a
/// spreadsheet cannot take it for a formula.
std::string sweep_csv(const Json& report);

}  // namespace collsim
