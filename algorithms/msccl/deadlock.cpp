// Blocks wait on named events alone, so one execution speaks for all timings. One slice speaks for
// all too: if it ends, it leaves every connection empty for the next.
#include "algorithms/msccl/deadlock.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "algorithms/msccl/sizes.hpp"
#include "algorithms/verifier/structure.hpp"
#include "base/text.hpp"

namespace collsim::msccl {
namespace {

using ThreadId = Id<struct ThreadTag>;

class SplitExecution {
 public:
  SplitExecution(const Document& document, int slots, int chunks_per_message)
      : slots_(slots), chunks_per_message_(chunks_per_message) {
    for (const Rank rank : document.gpus.ids()) {
      first_thread_.add(threads_.count());
      const auto& blocks = document.gpus[rank].blocks;
      for (const LaneId id : blocks.ids()) {
        const Block& block = blocks[id];
        ready_.push_back(threads_.add({&block,
                                       rank,
                                       {id, 0},
                                       &queues_[{block.receive, rank, block.channel}],
                                       &queues_[{rank, block.send, block.channel}]}));
      }
    }
  }

  /// What each block that never ends waits for. Those that wait for a slot come first.
  std::vector<std::string> run() && {
    while (!ready_.empty()) {
      const ThreadId id = ready_.back();
      ready_.pop_back();
      advance(id);
    }
    std::vector<std::string> stuck;
    for (const Obstacle kind : {Obstacle::slot, Obstacle::message, Obstacle::step}) {
      for (const Thread& thread : threads_) {
        if (!thread.ended() && obstacle(thread) == kind) stuck.push_back(describe_wait(thread));
      }
    }
    return stuck;
  }

 private:
  enum class Obstacle : std::uint8_t { none, step, message, slot };
  struct Queue {
    int messages = 0;
    std::vector<ThreadId> sleepers;
  };
  struct Thread {
    const Block* block;
    Rank rank;
    StepRef at;
    Queue* in;
    Queue* out;
    int chunks_done = 0;  ///< of the present step
    std::vector<ThreadId> sleepers{};

    bool ended() const { return at.index == std::ssize(block->steps); }
    const Instruction& step() const { return block->steps[at.index]; }
  };

  ThreadId awaited(const Thread& thread) const {
    return ThreadId(first_thread_[thread.rank] + thread.step().wait.lane.value);
  }

  Obstacle obstacle(const Thread& thread) const {
    const Instruction& step = thread.step();
    if (step.wait.lane.valid() && threads_[awaited(thread)].at.index <= step.wait.index)
      return Obstacle::step;
    if (info(step.type).receives && thread.in->messages == 0) return Obstacle::message;
    if (info(step.type).sends && thread.out->messages == slots_) return Obstacle::slot;
    return Obstacle::none;
  }

  std::string describe_wait(const Thread& thread) const {
    const Obstacle kind = obstacle(thread);
    std::string what = fmt::format("a free slot to rank {}", thread.block->send.value);
    if (kind == Obstacle::message)
      what = fmt::format("a message from rank {}", thread.block->receive.value);
    if (kind == Obstacle::step)
      what = fmt::format("({})", describe(thread.rank, thread.step().wait));
    return fmt::format("({}) waits for {}", describe(thread.rank, thread.at), what);
  }

  void wake(std::vector<ThreadId>& sleepers) {
    ready_.insert(ready_.end(), sleepers.begin(), sleepers.end());
    sleepers.clear();
  }

  void advance(ThreadId id) {
    Thread& thread = threads_[id];
    while (!thread.ended()) {
      const Obstacle kind = obstacle(thread);
      if (kind == Obstacle::step) threads_[awaited(thread)].sleepers.push_back(id);
      if (kind == Obstacle::message) thread.in->sleepers.push_back(id);
      if (kind == Obstacle::slot) thread.out->sleepers.push_back(id);
      if (kind != Obstacle::none) return;
      const Instruction& step = thread.step();
      const TypeInfo& type = info(step.type);
      if (type.receives) {
        --thread.in->messages;
        wake(thread.in->sleepers);
      }
      if (type.sends) {
        ++thread.out->messages;
        wake(thread.out->sleepers);
      }
      thread.chunks_done += chunks_per_message_;
      if ((type.receives || type.sends) && thread.chunks_done < step.source.count) continue;
      thread.chunks_done = 0;
      ++thread.at.index;
      wake(thread.sleepers);
    }
  }

  int slots_;
  int chunks_per_message_;
  std::map<std::tuple<Rank, Rank, int>, Queue> queues_;
  IdVector<ThreadId, Thread> threads_;
  IdVector<Rank, int> first_thread_;
  std::vector<ThreadId> ready_;
};

/// The runtimes' maxAllowedCount, at the size where it is least.
int chunks_per_message(const Document& document) {
  const std::optional<Bytes> size = max_size_of(document);
  if (!size) return 1;
  const std::uint64_t chunk = std::max<std::uint64_t>(size->count / document.chunks_per_loop, 1);
  std::uint64_t room = fifo_of(document).slot_size.count;
  // Under Simple, a rooted collective counts on a quarter of a slot (BROADCAST_CHUNKSTEPS).
  if (is_rooted(parse_collective(document.collective)) &&
      parse_protocol(document.protocol) == "Simple") {
    room /= 4;
  }
  return static_cast<int>(std::max<std::uint64_t>(room / chunk, 1));
}

}  // namespace

void check_split_messages(const Document& document) {
  const int chunks = chunks_per_message(document);
  if (usage_of(document).count <= chunks) return;
  const int slots = fifo_of(document).slots;
  const std::vector<std::string> stuck = SplitExecution(document, slots, chunks).run();
  if (stuck.empty()) return;
  verifier::fail(Fault::deadlock,
                 "deadlock at large sizes, where a runtime sends a step's chunks {} at a time "
                 "through {}: {}",
                 chunks == 1 ? "one" : std::to_string(chunks), counted(slots, "slot"),
                 listed(stuck, 4));
}

}  // namespace collsim::msccl
