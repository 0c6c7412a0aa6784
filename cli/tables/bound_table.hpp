// The lines about a problem and its bound, with which most commands' output starts.
#pragma once

#include <string>
#include <vector>

#include "algorithms/bound.hpp"
#include "algorithms/problem.hpp"

namespace collsim::cli {

/// The lines that name the problem, its bound and the bottleneck.
std::string describe_bound(const std::string& fabric_name, const Problem& problem,
                           const Bound& bound);

/// The links of the bound's cut, up to 32 of them.
std::string cut_table(const Fabric& fabric, const std::vector<LinkId>& links);

}  // namespace collsim::cli
