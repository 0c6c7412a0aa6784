// The one-sided operations that compute a dataflow, before they are given to thread blocks.
#pragma once

#include <vector>

#include "algorithms/mscclpp/lowering.hpp"

namespace collsim::mscclpp {

using TaskId = Id<struct TaskTag>;
using TaskIds = boost::container::small_vector<TaskId, 2>;

/// Where a task reads or writes its chunks.
struct Location {
  Rank rank;  ///< invalid for all the ranks of a switch channel
  Buffer buffer = Buffer::input;
  int first = 0;
  bool packets = false;
  bool operator==(const Location&) const = default;
};

/// An operation on one piece of data; or, as a `wait`, the arrival of one.
struct Task {
  Rank rank;
  Opcode code = Opcode::wait;
  ChannelType channel = ChannelType::none;
  int chunks = 0;
  boost::container::small_vector<Location, 2> sources{};
  boost::container::small_vector<Location, 2> destinations{};
  /// The tasks that must have ended. An arrival has the put, and the others have tasks of their own
  /// rank.
  TaskIds after{};
  /// The ranks that are not known to have begun the call, though it touches their memory.
  std::vector<Rank> unmet{};
  int level = 0;    ///< above that of every task that it needs
  int depth = 0;    ///< the hops that its data has made
  int stream = -1;  ///< tasks of one stream talk to the same peer
  int block = -1;   ///< set by place_tasks

  bool is_arrival() const { return code == Opcode::wait; }
};

struct TaskGraph {
  Shape shape;
  int chunks_per_block = 1;
  /// In chunks. Plain data and packets both start at chunk 0, until with_wipes lays them out.
  int plain_scratch = 0;
  int packet_scratch = 0;
  IdVector<TaskId, Task> tasks{};
  IdVector<Rank, int> boxes{};
  IdVector<Rank, std::vector<Rank>> switch_groups{};  ///< each rank's, itself included, or none

  ChannelType channel_between(Rank a, Rank b) const {
    return boxes[a] == boxes[b] ? ChannelType::memory : ChannelType::port;
  }
  /// Returns, for each rank and in order, the peers that it must meet as a call begins or ends.
  IdVector<Rank, std::vector<Rank>> handshake_peers() const;
};

/// Every value gets memory of its own, so no put can overtake a read. Only in place does an output
/// share memory, with an input, and it is then written after the input's last read.
TaskGraph tasks_of(const Dataflow& flow, const Problem& problem, const Lowering& how);

}  // namespace collsim::mscclpp
