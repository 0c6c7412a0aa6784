#pragma once

#include <string>

#include "algorithms/problem.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {

/// The cut moved to the walls of hosts, if that keeps its ranks and its bandwidth. People think of
/// "the links leaving a box", not of those between its GPUs and its NICs.
Cut snapped_to_hosts(const Problem& problem, const Cut& cut);
std::vector<Cut> snapped_to_hosts(const Problem& problem, std::vector<Cut> cuts);

/// "the 8 net links leaving box1, 200 GB/s in all"
std::string describe_cut(const Problem& problem, const Cut& cut);

/// "the 8 net links"
std::string describe_links(const Fabric& fabric, const std::vector<LinkId>& links);

/// "200 GB/s"
std::string in_words(Bandwidth bandwidth);

}  // namespace collsim::bounds
