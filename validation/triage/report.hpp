// The JSON report of `triage`. docs/triage.md lists its fields.
#pragma once

#include <span>

#include "base/io/json_reader.hpp"
#include "validation/triage/triage.hpp"

namespace collsim {

Json triage_report(const Experiment& experiment, const Profile& profile,
                   std::span<const TriageSection> sections);

}  // namespace collsim
