// Blocks wait only for specific events, so a single execution covers every timing. A single slice
// is enough too: a slice that finishes leaves every connection empty for the next slice.
#include "algorithms/msccl/deadlock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "algorithms/msccl/sizes.hpp"
#include "algorithms/verifier/structure.hpp"
#include "base/text.hpp"

namespace collsim::msccl {
namespace {

using BlockStateId = Id<struct BlockStateTag>;

/// Runs all blocks of a document, counting only the messages in each FIFO.
class SplitMessageExecution {
 public:
  SplitMessageExecution(const Document& document, int slots, int chunks_per_message)
      : slots_(slots), chunks_per_message_(chunks_per_message) {
    for (const Rank rank : document.gpus.ids()) {
      first_state_.add(states_.count());
      const auto& blocks = document.gpus[rank].blocks;
      for (const LaneId id : blocks.ids()) {
        const Block& block = blocks[id];
        ready_.push_back(states_.add({&block,
                                      rank,
                                      {id, 0},
                                      &queues_[{block.receive, rank, block.channel}],
                                      &queues_[{rank, block.send, block.channel}]}));
      }
    }
  }

  /// Describes the wait of each block that never finishes. Waits for a slot come first.
  std::vector<std::string> run() && {
    while (!ready_.empty()) {
      const BlockStateId id = ready_.back();
      ready_.pop_back();
      advance(id);
    }
    std::vector<std::string> stuck;
    for (const WaitReason kind : {WaitReason::slot, WaitReason::message, WaitReason::step}) {
      for (const BlockState& state : states_) {
        if (!state.ended() && wait_reason(state) == kind) stuck.push_back(describe_wait(state));
      }
    }
    return stuck;
  }

 private:
  enum class WaitReason : std::uint8_t { none, step, message, slot };
  struct Queue {
    int messages = 0;
    std::vector<BlockStateId> waiters;
  };
  struct BlockState {
    const Block* block;
    Rank rank;
    StepRef at;
    Queue* in;
    Queue* out;
    int chunks_done = 0;  ///< in the current step
    std::vector<BlockStateId> waiters{};

    bool ended() const { return at.index == std::ssize(block->steps); }
    const Instruction& step() const { return block->steps[at.index]; }
  };

  BlockStateId awaited(const BlockState& state) const {
    return BlockStateId(first_state_[state.rank] + state.step().wait.lane.value);
  }

  WaitReason wait_reason(const BlockState& state) const {
    const Instruction& step = state.step();
    if (step.wait.lane.valid() && states_[awaited(state)].at.index <= step.wait.index)
      return WaitReason::step;
    if (info(step.type).receives && state.in->messages == 0) return WaitReason::message;
    if (info(step.type).sends && state.out->messages == slots_) return WaitReason::slot;
    return WaitReason::none;
  }

  std::string describe_wait(const BlockState& state) const {
    const WaitReason kind = wait_reason(state);
    std::string what = fmt::format("a free slot to rank {}", state.block->send.value);
    if (kind == WaitReason::message)
      what = fmt::format("a message from rank {}", state.block->receive.value);
    if (kind == WaitReason::step)
      what = fmt::format("({})", describe(state.rank, state.step().wait));
    return fmt::format("({}) waits for {}", describe(state.rank, state.at), what);
  }

  void wake(std::vector<BlockStateId>& waiters) {
    ready_.insert(ready_.end(), waiters.begin(), waiters.end());
    waiters.clear();
  }

  void advance(BlockStateId id) {
    BlockState& state = states_[id];
    while (!state.ended()) {
      const WaitReason kind = wait_reason(state);
      if (kind == WaitReason::step) states_[awaited(state)].waiters.push_back(id);
      if (kind == WaitReason::message) state.in->waiters.push_back(id);
      if (kind == WaitReason::slot) state.out->waiters.push_back(id);
      if (kind != WaitReason::none) return;
      const Instruction& step = state.step();
      const TypeInfo& type = info(step.type);
      if (type.receives) {
        --state.in->messages;
        wake(state.in->waiters);
      }
      if (type.sends) {
        ++state.out->messages;
        wake(state.out->waiters);
      }
      state.chunks_done += chunks_per_message_;
      if ((type.receives || type.sends) && state.chunks_done < step.source.count) continue;
      state.chunks_done = 0;
      ++state.at.index;
      wake(state.waiters);
    }
  }

  int slots_;
  int chunks_per_message_;
  std::map<std::tuple<Rank, Rank, int>, Queue> queues_;
  IdVector<BlockStateId, BlockState> states_;
  IdVector<Rank, int> first_state_;
  std::vector<BlockStateId> ready_;
};

/// The runtimes' maxAllowedCount at the document's greatest size, where the count is lowest.
int chunks_per_message(const Document& document) {
  const std::optional<Bytes> size = max_size_of(document);
  if (!size) return 1;
  const std::uint64_t chunk = std::max<std::uint64_t>(size->count / document.chunks_per_loop, 1);
  std::uint64_t capacity = fifo_of(document).slot_size.count;
  // Under Simple, a rooted collective uses only a quarter of a slot (BROADCAST_CHUNKSTEPS).
  if (is_rooted(parse_collective(document.collective)) &&
      parse_protocol(document.protocol) == "Simple") {
    capacity /= 4;
  }
  return static_cast<int>(std::max<std::uint64_t>(capacity / chunk, 1));
}

}  // namespace

void check_split_messages(const Document& document) {
  const int chunks = chunks_per_message(document);
  if (usage_of(document).count <= chunks) return;
  const int slots = fifo_of(document).slots;
  const std::vector<std::string> stuck = SplitMessageExecution(document, slots, chunks).run();
  if (stuck.empty()) return;
  verifier::fail(Fault::deadlock,
                 "deadlock at large sizes, where a runtime sends a step's chunks {} at a time "
                 "through {}: {}",
                 chunks == 1 ? "one" : std::to_string(chunks), counted(slots, "slot"),
                 listed(stuck, 4));
}

}  // namespace collsim::msccl
