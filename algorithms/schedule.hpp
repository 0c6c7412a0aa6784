// What every rank does, in a form that is verified, simulated and run. See docs/schedules.md.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/collective.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

using ConnectionId = Id<struct ConnectionTag>;
using LaneId = Id<struct LaneTag>;

/// The number of messages that a connection holds during verification. Executors provide at least
/// as many.
inline constexpr int schedule_slots = 2;

enum class Buffer : std::uint8_t { input, output, scratch };

/// Adjacent chunks of one buffer.
struct Run {
  Buffer buffer = Buffer::input;
  int first = 0;
  int count = 1;
  bool operator==(const Run&) const = default;
};

/// Chunks in the order in which a message carries them.
using Chunks = boost::container::small_vector<Run, 1>;

inline int chunk_count(const Chunks& chunks) {
  int count = 0;
  for (const Run& run : chunks) count += run.count;
  return count;
}

/// Calls `visit(buffer, block in the buffer, first chunk in that block, count)` for each part of
/// `chunks` that lies within one block.
template <class Visit>
void for_each_block_part(const Chunks& chunks, int chunks_per_block, const Visit& visit) {
  for (const Run& run : chunks) {
    for (int chunk = run.first, end = run.first + run.count; chunk < end;) {
      const int within = chunk % chunks_per_block;
      const int count = std::min(end - chunk, chunks_per_block - within);
      visit(run.buffer, chunk / chunks_per_block, within, count);
      chunk += count;
    }
  }
}

/// Appends `run`, merging it into the last run if they are adjacent.
void append(Chunks& chunks, Run run);

/// Refers to a step within one rank's program.
struct StepRef {
  LaneId lane;
  int index = 0;
  bool operator==(const StepRef&) const = default;
};

/// Combines up to three inputs: a received message, an operand and the current contents of `store`.
/// Then stores the result, sends it, or both. A step ends when its last byte has left. In a
/// schedule that is `as_written`, a step with no chunks may send or receive an empty message, as a
/// signal.
struct Step {
  ConnectionId receive{};
  Chunks operand{};
  bool accumulate = false;  ///< if true, the contents of `store` are an input too
  Chunks store{};
  ConnectionId send{};
  boost::container::small_vector<StepRef, 1> waits{};

  /// Returns the number of values that the step combines.
  int inputs() const {
    return (receive.valid() ? 1 : 0) + (operand.empty() ? 0 : 1) + (accumulate ? 1 : 0);
  }
  /// Returns chunks that have the size of the data that the step moves.
  const Chunks& payload() const { return operand.empty() ? store : operand; }
};

/// Steps that run in order. They are stored or, for long regular lanes, made on demand.
class Lane {
 public:
  Lane() = default;
  explicit Lane(std::vector<Step> steps);
  /// Makes a lane of `size` steps that calls `make(index)` whenever a step is needed.
  Lane(int size, std::function<Step(int)> make);

  int size() const { return generated_steps_ + static_cast<int>(steps_.size()); }
  Step step(int index) const {
    return index < generated_steps_ ? overflow_->make(index)
                                    : stored_step(index - generated_steps_);
  }
  void add(Step step);

 private:
  /// A step with at most one operand run, one store run and one wait, as nearly all steps are, in a
  /// third of the memory. A thousand ranks that all talk to each other have four million lanes.
  struct PackedStep {
    ConnectionId receive;
    ConnectionId send;
    Run operand{.count = 0};
    Run store{.count = 0};
    StepRef wait;
    int unpacked = -1;  ///< index in Overflow::unpacked, for a step that does not fit
  };
  /// The data that most lanes do not need.
  struct Overflow {
    std::function<Step(int)> make;
    std::vector<Step> unpacked;
  };

  Step stored_step(int index) const;

  boost::container::small_vector<PackedStep, 1> steps_;
  std::shared_ptr<Overflow> overflow_;  // shared by copies of the lane until one changes
  int generated_steps_ = 0;
};

/// A rank's lanes, which run concurrently.
struct Program {
  IdVector<LaneId, Lane> lanes;
  int scratch_chunks = 0;
  /// The block that each block of scratch is as large as. Needed only where blocks differ in size.
  std::vector<int> scratch_blocks{};
};

/// A FIFO from one lane to one lane of another rank.
struct Connection {
  Rank from;
  Rank to;
  int channel = 0;
  Path path{};
  int weight = 1;       ///< the connection's share of a contended link
  bool by_dma = false;  ///< a NIC or a copy engine moves the data, and no thread block limits it
};

/// What is fixed in a program for a runtime that runs it as it is written, as MSCCL++ does. A lane
/// takes one slice at a time through all its steps, and a local step takes a thread block's time.
struct AsWritten {
  enum class Slicing : std::uint8_t {
    none,       ///< it has no loop, and so one slice
    loop,       ///< each turn of its loops is a slice
    streamed,   ///< switches stream all its data, so any number of slices will do
    irregular,  ///< its loops do not amount to slices of the whole
  };
  Slicing slicing = Slicing::none;
  double slice_bytes = 0;  ///< what one turn of a loop takes of each chunk
};

class Folding;

/// The programs of all ranks. A schedule has no byte sizes and no slices: a Binding adds those.
/// Chunk i of any buffer has the size of chunk i % chunks_per_block of a block.
struct Schedule {
  Shape shape;
  int chunks_per_block = 1;
  IdVector<Rank, Program> programs{};
  IdVector<ConnectionId, Connection> connections{};
  /// The values that the algorithm chose for automatic options.
  std::map<std::string, int> choices{};
  /// If true, any chunk may be stored at any index, as in MSCCL, so executors pad all chunks to one
  /// size.
  bool equal_chunks = false;
  /// Switches that reduce and multicast. Their programs follow those of the ranks, and have only
  /// scratch buffers. A schedule with such switches can only be simulated.
  std::vector<NodeId> switches{};
  /// The NCCL protocol that the schedule requires, as an MSCCL file states; empty if any will do.
  std::string protocol{};
  /// The thread blocks that drive each connection; 0 if it may use all that its GPU has.
  int thread_blocks = 0;
  /// True if the messages are calls of ncclSend and ncclRecv, which have small buffers of their
  /// own.
  bool point_to_point = false;
  /// If set, only the original ranks have programs, and only what they send has connections. A step
  /// receives on the connection of which its own is an image. See docs/model.md.
  std::shared_ptr<const Folding> folding{};
  /// If set, each channel is a copy of this verified ring, with its ranks renamed.
  std::shared_ptr<const Schedule> ring_pattern{};
  std::optional<AsWritten> as_written{};

  /// Returns the rank whose program `rank` runs.
  Rank program_of(Rank rank) const { return folding ? Rank(rank.value % programs.count()) : rank; }
  bool is_switch(Rank rank) const { return rank.value >= shape.ranks; }
  int buffer_chunks(Rank rank, Buffer buffer) const;
  /// Returns the block whose size a block of a buffer has, where blocks differ in size.
  int block_at(Rank rank, Buffer buffer, int index) const;
  /// Returns the number of chunks, each counted by the weight of its block.
  double volume(Rank rank, const Chunks& chunks) const {
    return shape.matrix ? weighted_volume(rank, chunks) : chunk_count(chunks);
  }
  /// Returns where `run` is stored, given that input and output overlap in an in-place collective.
  Run unaliased(Rank rank, Run run) const;
  std::int64_t step_count() const;
  /// Returns the number of slices that the schedule itself has at this size, if it fixes one.
  /// Throws an InputError if its slicing is irregular.
  std::optional<int> own_slices(Bytes size) const;

 private:
  double weighted_volume(Rank rank, const Chunks& chunks) const;
};

/// Returns text such as "rank 3, lane 0, step 7".
std::string describe(Rank rank, StepRef step);

}  // namespace collsim
