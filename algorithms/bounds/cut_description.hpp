// Describes bottlenecks in words, for reports. Each is a subject, a colon and a bandwidth.
#pragma once

#include <span>
#include <string>

#include "algorithms/problem.hpp"
#include "topologies/graph/min_cut.hpp"

namespace collsim::bounds {

/// Returns text such as "the 7 net links out of box1: 175 GB/s" or, if all are alike, "each host's
/// 8 net links: 200 GB/s".
std::string describe_cut(const Problem& problem, const Cut& cut);

struct PartitionDescription {
  std::string parts;  ///< such as "16 GPUs" or "4 hosts"
  std::string links;  ///< such as "each GPU's own links: 325 GB/s"
};

/// Describes the cuts around the parts of a partition of the ranks. Cuts that hold no rank are
/// left out.
PartitionDescription describe_partition(const Problem& problem, std::span<const Cut> cuts);

/// Describes links that limit the collective together, and need not split the fabric. The cut's
/// nodes are their senders.
std::string describe_link_set(const Fabric& fabric, const Cut& cut);

}  // namespace collsim::bounds
