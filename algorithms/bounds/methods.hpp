// The bound of each collective, for two ranks or more, and what they share.
#pragma once

#include "algorithms/bound.hpp"
#include "topologies/clusters.hpp"

namespace collsim::bounds {

/// Backward, this is the bound of reducescatter.
Bound allgather(const Problem& problem, Direction direction);
/// The ranks behind each of the cuts that hold allgather to its bound; other ranks stand alone.
Parts allgather_pattern(const Problem& problem, Direction direction);
/// Backward, this is the bound of reduce.
Bound broadcast(const Problem& problem, Direction direction);
Bound allreduce(const Problem& problem);
Bound alltoall(const Problem& problem);

Bound single_rank();
void state_assumptions(const Problem& problem, Bound& bound);

/// Whether each node that is no rank has equal bandwidth in and out, as packing trees requires.
bool forwarders_balanced(const Problem& problem);

int ranks_inside(const Problem& problem, const Cut& cut);

/// The nodes of some ranks, and those of the rest.
struct Sides {
  std::vector<NodeId> inside;
  std::vector<NodeId> outside;
};
Sides sides_of(const Problem& problem, const std::vector<int>& part);

/// The ways to divide the ranks that are worth trying, without repeats.
std::vector<Parts> natural_partitions(const Problem& problem);

}  // namespace collsim::bounds
