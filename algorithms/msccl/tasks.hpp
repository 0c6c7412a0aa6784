// Expands a schedule into a graph of MSCCL steps, before the steps are assigned to thread blocks.
#pragma once

#include <vector>

#include "algorithms/msccl/channel_groups.hpp"
#include "algorithms/msccl/document.hpp"

namespace collsim::msccl {

using TaskId = Id<struct TaskTag>;
/// A chain is a send, followed by every task that receives or forwards that message. A local task
/// is a chain of its own.
using ChainId = Id<struct ChainTag>;

/// An MSCCL step that has no block yet.
struct Task {
  Rank rank;
  LaneId lane;
  Type type = Type::nop;
  Chunks source{};
  Chunks target{};
  ConnectionId receive{};
  ConnectionId send{};
  std::vector<TaskId> after{};  ///< tasks of the same rank that must finish first
  ChainId chain{};
};

/// A schedule as tasks that each move one run of chunks, ordered by the schedule's lanes and waits.
struct TaskGraph {
  TaskGraph(const Schedule& schedule, const Planes& planes);

  Shape shape;
  IdVector<ConnectionId, Connection> connections;
  ChannelGroups groups;
  IdVector<Rank, std::array<int, 3>> chunks;  ///< buffer sizes, indexed by Buffer
  IdVector<TaskId, Task> tasks;               ///< by rank, then lane, then in the lane's order
  int chains = 0;

  /// The topological level of each chain: a chain depends only on chains of lower levels. Blocks
  /// that all run their tasks in one such order cannot deadlock, whatever they share and however
  /// few slots there are, because the first unfinished chain has every block that it needs. Empty
  /// if chains wait for each other, as in a ring. No block may then hold more than one lane.
  IdVector<ChainId, int> levels;
};

}  // namespace collsim::msccl
