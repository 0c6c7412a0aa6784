// What every rank does, in a form that is verified, simulated and run. See docs/schedules.md.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "algorithms/collective.hpp"
#include "topologies/fabric.hpp"

namespace collsim {

using ConnectionId = Id<struct ConnectionTag>;
using LaneId = Id<struct LaneTag>;

/// Messages a connection holds when a schedule is verified. Executors never give it fewer.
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

/// Adds `run`, joined to the last one where they touch.
void append(Chunks& chunks, Run run);

/// A step of the same rank.
struct StepRef {
  LaneId lane;
  int index = 0;
  bool operator==(const StepRef&) const = default;
};

/// Combines whichever it has of a message, an operand and the present contents of `store`. Then
/// stores the result, sends it, or both. It ends when the last byte has left.
struct Step {
  ConnectionId receive{};
  Chunks operand{};
  bool accumulate = false;  ///< whether what `store` holds is combined too
  Chunks store{};
  ConnectionId send{};
  boost::container::small_vector<StepRef, 1> waits{};

  /// How many values it combines.
  int inputs() const {
    return (receive.valid() ? 1 : 0) + (operand.empty() ? 0 : 1) + (accumulate ? 1 : 0);
  }
  /// Chunks of the size of what it moves.
  const Chunks& payload() const { return operand.empty() ? store : operand; }
};

/// Steps that run in order. They are stored or, for long regular lanes, made on demand.
class Lane {
 public:
  Lane() = default;
  explicit Lane(std::vector<Step> steps);
  Lane(int size, std::function<Step(int)> make);

  int size() const { return made_ + static_cast<int>(steps_.size()); }
  Step step(int index) const { return index < made_ ? rare_->make(index) : stored(index - made_); }
  void add(Step step);

 private:
  /// A step with at most one run on each side and one wait, as nearly all are, in a third of the
  /// room. A thousand ranks that all talk to each other have four million lanes.
  struct Packed {
    ConnectionId receive;
    ConnectionId send;
    Run operand{.count = 0};
    Run store{.count = 0};
    StepRef wait;
    int unpacked = -1;  ///< if it does not fit, its index among the others that do not
  };
  struct Rare {
    std::function<Step(int)> make;
    std::vector<Step> unpacked;
  };

  Step stored(int index) const;

  boost::container::small_vector<Packed, 1> steps_;
  std::shared_ptr<Rare> rare_;  // copies share it until one changes
  int made_ = 0;
};

/// A rank's lanes, which run together.
struct Program {
  IdVector<LaneId, Lane> lanes;
  int scratch_chunks = 0;
};

/// A FIFO from one lane to one lane of another rank.
struct Connection {
  Rank from;
  Rank to;
  int channel = 0;
  Path path{};
  int weight = 1;  ///< its shares of a contended link
};

/// Holds no byte sizes and no slices: executors bind those. Chunk i of any buffer has the size of
/// chunk i % chunks_per_block of a block.
struct Schedule {
  Shape shape;
  int chunks_per_block = 1;
  IdVector<Rank, Program> programs{};
  IdVector<ConnectionId, Connection> connections{};
  std::map<std::string, int> choices{};  ///< what the algorithm chose for options left to it
  /// Any chunk may lie in any place, as in MSCCL, so executors pad them all to one size.
  bool equal_chunks = false;
  /// Switches that reduce and multicast. Their programs follow the ranks', and have only scratch.
  /// Only a simulation can run a schedule that has any.
  std::vector<NodeId> switches{};
  /// The protocol of NCCL that it must run under, as an MSCCL file states; empty if any will do.
  std::string protocol{};

  bool is_switch(Rank rank) const { return rank.value >= shape.ranks; }
  int buffer_chunks(Rank rank, Buffer buffer) const;
  /// Where `run` really lies, given that input and output may overlap.
  Run unaliased(Rank rank, Run run) const;
  std::int64_t step_count() const;
};

/// "rank 3, lane 0, step 7"
std::string describe(Rank rank, StepRef step);

}  // namespace collsim
