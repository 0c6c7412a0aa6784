// Describes cuts and links in words, for reports.
#pragma once

#include <string>

#include "algorithms/problem.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {

/// Returns text such as "the 8 net links leaving box1, 200 GB/s in all".
std::string describe_cut(const Problem& problem, const Cut& cut);

/// Returns text such as "the 8 net links".
std::string describe_links(const Fabric& fabric, const std::vector<LinkId>& links);

/// Returns text such as "200 GB/s".
std::string describe_bandwidth(Bandwidth bandwidth);

}  // namespace collsim::bounds
