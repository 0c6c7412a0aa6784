#pragma once

#include <string>

#include "sim/explain/together.hpp"

namespace collsim {

/// The report of `compare`, with the groups and the explanations where there are any.
std::string joint_report(const std::string& fabric_name, const CompareRequest& request,
                         const JointComparison& joint);

}  // namespace collsim
