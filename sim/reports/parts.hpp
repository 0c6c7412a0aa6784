// What the reports of all commands share.
#pragma once

#include <optional>
#include <string>

#include "algorithms/bound.hpp"
#include "base/io/json_writer.hpp"

namespace collsim::report {

Json problem_inputs(const std::string& fabric_name, const Problem& problem);
/// The heading, the problem and its bound.
Json for_problem(const std::string& command, const std::string& fabric_name, const Problem& problem,
                 const Bound& bound);
/// Call it last, because the fabric is long.
void add_fabric(Json& report, const Fabric& fabric);

}  // namespace collsim::report
