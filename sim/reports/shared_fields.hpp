// The JSON fields that the reports of several commands share.
#pragma once

#include <string>

#include "algorithms/bound.hpp"
#include "base/io/json_writer.hpp"

namespace collsim::report {

/// A report's `inputs`: the fabric and its edits, the collective, the group and the root.
Json problem_inputs(const std::string& fabric_name, const Problem& problem);
/// The start of a report about one problem: the heading, the collective, the ranks and the bound.
Json problem_report(const std::string& command, const std::string& fabric_name,
                    const Problem& problem, const Bound& bound);
/// A bound's algbw and description, without its cut.
Json bound_summary(const Bound& bound);
/// Adds the whole fabric as `resolved_fabric`. Call this last, because the fabric is long.
void add_resolved_fabric(Json& report, const Fabric& fabric);

}  // namespace collsim::report
