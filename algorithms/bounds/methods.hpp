// The bound of each collective, for two ranks or more, and what they share.
#pragma once

#include "algorithms/bound.hpp"
#include "topologies/graph/nesting.hpp"

namespace collsim::bounds {

/// Backward, this is the bound of reducescatter.
Bound allgather(const Problem& problem, Direction direction);
struct AllgatherPattern {
  Rate algbw;
  /// The ranks behind each of the cuts that hold allgather to that; other ranks stand alone.
  Parts parts;
};
AllgatherPattern allgather_pattern(const Problem& problem, Direction direction);
/// Backward, this is the bound of reduce.
Bound broadcast(const Problem& problem, Direction direction);
Bound allreduce(const Problem& problem);
Bound alltoall(const Problem& problem);

Bound single_rank();
void state_assumptions(const Problem& problem, Bound& bound);

/// Whether each node that is no rank has equal bandwidth in and out, as packing trees requires.
bool forwarders_balanced(const Problem& problem);

int ranks_inside(const Problem& problem, const Cut& cut);

/// The least whole number of bits a second that is no less.
Int128 rounded_up(const Rate& rate);

/// What the bounds of allreduce and alltoall both start from.
struct Survey {
  explicit Survey(const Problem& problem);

  /// Of reducescatter and then allgather, each at its bound.
  Rate phases_in_turn{0, 1};
  /// The ways to divide the ranks that are worth trying, but for those of one part.
  Nesting partitions;
};

/// Only forward, where each cut is as wide both ways.
std::vector<Direction> distinct_directions(const Fabric& fabric);

}  // namespace collsim::bounds
