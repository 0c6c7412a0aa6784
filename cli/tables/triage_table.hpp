// The tables of `triage`.
#pragma once

#include <span>
#include <string>

#include "validation/triage/triage.hpp"

namespace collsim::cli {

/// A table of measured against predicted times for each section, then each section's diagnosis.
std::string triage_tables(const Experiment& experiment, const Profile& profile,
                          std::span<const TriageSection> sections);

}  // namespace collsim::cli
