#pragma once

#include <vector>

#include "algorithms/msccl/bundles.hpp"
#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

using TaskId = Id<struct TaskTag>;
/// A message, with all that fused steps make of it further on. A local task has a flow to itself.
using FlowId = Id<struct FlowTag>;

/// An MSCCL step that has no block yet.
struct Task {
  Rank rank;
  LaneId lane;
  Type type = Type::nop;
  Chunks source{};
  Chunks target{};
  ConnectionId receive{};
  ConnectionId send{};
  std::vector<TaskId> after{};  ///< of its own rank
  FlowId flow{};
};

/// A schedule as tasks of one run each, with all the order that its lanes and waits gave.
struct TaskGraph {
  TaskGraph(const Schedule& schedule, const Planes& planes);

  Shape shape;
  IdVector<ConnectionId, Connection> connections;
  Bundles bundles;
  IdVector<Rank, std::array<int, 3>> chunks;  ///< by Buffer
  IdVector<TaskId, Task> tasks;               ///< by rank, then lane, then in the lane's order
  int flows = 0;

  /// A flow comes after flows of lower levels only. Blocks that all take their tasks in one such
  /// order cannot deadlock, whatever they share and however few slots there are: the first
  /// unfinished flow has every block that it needs. Empty where flows wait on each other, as in a
  /// ring, and then no block may hold more than one lane.
  IdVector<FlowId, int> levels;
};

}  // namespace collsim::msccl
