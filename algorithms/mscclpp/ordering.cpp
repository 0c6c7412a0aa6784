// Runs the kernels once, a block at a time. Counters only count, so every timing blocks in the same
// places, provided that the waits on a counter are ordered, which is checked.
#include "algorithms/mscclpp/ordering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "algorithms/verifier/structure.hpp"
#include "base/text.hpp"

namespace collsim::mscclpp {
namespace {

/// A thread of a block, as one number.
int thread_of(const Instruction& instruction) {
  return (instruction.block * max_semaphores_at_once) + instruction.thread;
}

struct CounterUse {
  std::map<int, int> signals_by_thread;
  int signals = 0;
  int waits = 0;
  InstructionId last_signal;
  InstructionId last_wait;
  bool signals_race = false;  ///< so that a count does not tell which of them have come
};

IdVector<CounterId, CounterUse> count_uses(const Kernels& kernels) {
  IdVector<CounterId, CounterUse> uses(kernels.counters.size());
  for (const InstructionId id : kernels.instructions.ids()) {
    const Instruction& one = kernels.instructions[id];
    if (one.action == Action::signal) {
      ++uses[one.counter].signals;
      ++uses[one.counter].signals_by_thread[thread_of(one)];
      uses[one.counter].last_signal = id;
    } else if (one.action == Action::wait) {
      ++uses[one.counter].waits;
      uses[one.counter].last_wait = id;
    }
  }
  for (const CounterId id : uses.ids()) {
    const CounterUse& use = uses[id];
    if (use.signals == use.waits || use.waits == 0) continue;
    const bool starved = use.waits > use.signals;
    verifier::fail(Fault::unmatched, "{} {}: {} has {} and {}",
                   kernels.describe(starved ? use.last_wait : use.last_signal),
                   starved ? "has no signal to wait for"
                           : "leaves a signal that would let the next call go on too early",
                   kernels.counters[id].describe(), counted(use.signals, "signal"),
                   counted(use.waits, "wait"));
  }
  return uses;
}

class KernelRun {
 public:
  KernelRun(const Kernels& kernels, IdVector<CounterId, CounterUse>& uses)
      : kernels_(kernels), uses_(uses), counters_(uses.size()) {
    order_.events.resize(kernels.instructions.size());
    order_.awaited.resize(kernels.instructions.size());
    for (int rank = 0; rank < kernels.shape.ranks; ++rank) order_.starts.add(graph().add({}));
    for (const Kernels::Block& block : kernels.blocks)
      blocks_.push_back({block.first, order_.starts[block.rank]});
  }

  /// Returns nothing if it found signals that race. It has then marked them, for another run.
  std::optional<Ordering> run() && {
    for (bool moved = true; std::exchange(moved, false);) {
      for (std::size_t block = 0; block < blocks_.size(); ++block) {
        InstructionId& next = blocks_[block].next;
        for (; next != kernels_.blocks[block].end && try_instruction(next); ++next.value) {
          order_.sequence.push_back(next);
          moved = true;
        }
      }
    }
    if (found_racing_signals_) return std::nullopt;
    require_all_finished();
    IdVector<Rank, std::vector<EventId>> last(kernels_.shape.ranks);
    for (std::size_t block = 0; block < blocks_.size(); ++block)
      last[kernels_.blocks[block].rank].push_back(sync_threads(blocks_[block]));
    for (const std::vector<EventId>& events : last) order_.ends.add(graph().add(events));
    return std::move(order_);
  }

 private:
  struct BlockState {
    InstructionId next;
    EventId synced;                   ///< when its threads last met
    std::vector<EventId> unsynced{};  ///< what some of them have done since
    std::array<EventId, max_semaphores_at_once> thread_events{};
    bool at_barrier = false;
    EventId barrier_opened{};
  };
  /// Something that a thread began, and that takes effect later if a port channel does it.
  struct Request {
    EventId issued;
    EventId done;
    InstructionId instruction{};
    int drained_by = -1;  ///< a later request of its port channel, which is done only after it
  };
  struct CounterState {
    std::vector<Request> signals;
    std::vector<Request> queued;  ///< in a port channel
    int waits = 0;
    InstructionId last_wait;
  };
  struct Barrier {
    std::vector<InstructionId> arrived;
    EventId opened;
  };

  EventGraph& graph() { return order_.graph; }

  EventId sync_threads(BlockState& block) {
    if (block.unsynced.empty()) return block.synced;
    block.synced = graph().add(block.unsynced);
    block.unsynced.clear();
    block.thread_events.fill({});
    return block.synced;
  }

  EventId thread_position(const Instruction& one) const {
    const BlockState& block = blocks_[one.block];
    return std::max(block.synced, block.thread_events.at(one.thread));
  }

  EventId advance_thread(const Instruction& one, std::vector<EventId> causes = {}) {
    causes.push_back(thread_position(one));
    const EventId event = graph().add(causes);
    blocks_[one.block].unsynced.push_back(event);
    return blocks_[one.block].thread_events.at(one.thread) = event;
  }

  /// A port channel works in the order of its requests. Returns when it has done all up to this
  /// one.
  EventId drain(CounterState& channel, EventId issued) {
    std::vector<Request>& queued = channel.queued;
    std::vector<EventId> causes{issued};
    std::vector<bool> ahead(queued.size(), false);
    for (std::size_t index = queued.size(); index-- > 0;) {
      Request& earlier = queued[index];
      ahead[index] = earlier.drained_by >= 0 && ahead[earlier.drained_by];
      if (ahead[index] || !graph().precedes(earlier.issued, issued)) continue;
      ahead[index] = true;
      earlier.drained_by = static_cast<int>(queued.size());
      causes.push_back(earlier.done);
    }
    return queued.emplace_back(Request{issued, graph().add(causes)}).done;
  }

  void signal(InstructionId id, const Instruction& one) {
    CounterState& counter = counters_[one.counter];
    const EventId issued = advance_thread(one);
    if (CounterUse& use = uses_[one.counter];
        use.signals_by_thread.size() > 1 && !use.signals_race && !counter.signals.empty() &&
        !graph().precedes(counter.signals.back().issued, issued))
      use.signals_race = found_racing_signals_ = true;
    const bool port = kernels_.counters[one.counter].type == ChannelType::port;
    counter.signals.push_back({issued, port ? drain(counter, issued) : issued, id});
  }

  /// Returns the last signal of each thread that must be among any `count` that have come.
  std::vector<const Request*> sure_signals(CounterId id, int count) const {
    const std::vector<Request>& signals = counters_[id].signals;
    const CounterUse& use = uses_[id];
    if (count <= 0) return {};
    if (!use.signals_race) return {&signals[count - 1]};
    std::vector<const Request*> sure;
    std::map<int, int> seen;
    for (const Request& one : signals) {
      const int thread = thread_of(kernels_.instructions[one.instruction]);
      if (++seen[thread] == count - (use.signals - use.signals_by_thread.at(thread)))
        sure.push_back(&one);
    }
    return sure;
  }

  bool try_wait(InstructionId id, const Instruction& one) {
    CounterState& counter = counters_[one.counter];
    const int needed = counter.waits + 1 - kernels_.counters[one.counter].initial;
    if (std::ssize(counter.signals) < needed) return false;
    if (const InstructionId last = std::exchange(counter.last_wait, id);
        last.valid() && !graph().precedes(order_.events[last], thread_position(one))) {
      verifier::fail(Fault::race,
                     "{} and {} both wait on {}, so either may take the other's signal",
                     kernels_.describe(last), kernels_.describe(id),
                     kernels_.counters[one.counter].describe());
    }
    ++counter.waits;
    std::vector<EventId> causes;
    for (const Request* signal : sure_signals(one.counter, needed)) {
      causes.push_back(signal->done);
      order_.awaited[id].push_back(signal->instruction);
    }
    order_.events[id] = advance_thread(one, std::move(causes));
    return true;
  }

  void arrive_at_barrier(InstructionId id, const Instruction& one) {
    Barrier& barrier = barriers_[{kernels_.rank_of(one), one.thread}];
    const EventId arrival = sync_threads(blocks_[one.block]);
    barrier.arrived.push_back(id);
    if (kernels_.instructions[barrier.arrived.front()].count != one.count ||
        (barrier.opened.valid() && !graph().precedes(barrier.opened, arrival))) {
      verifier::fail(Fault::race,
                     "{} may meet other thread blocks than it is meant to at barrier {}",
                     kernels_.describe(id), one.thread);
    }
    if (std::ssize(barrier.arrived) < one.count) return;
    std::vector<EventId> arrivals;
    arrivals.reserve(barrier.arrived.size());
    for (const InstructionId other : barrier.arrived)
      arrivals.push_back(blocks_[kernels_.instructions[other].block].synced);
    barrier.opened = graph().add(arrivals);
    for (const InstructionId other : barrier.arrived) {
      blocks_[kernels_.instructions[other].block].barrier_opened = barrier.opened;
      order_.awaited[other].assign(barrier.arrived.begin(), barrier.arrived.end());
    }
    barrier.arrived.clear();
  }

  bool try_barrier(InstructionId id, const Instruction& one) {
    BlockState& block = blocks_[one.block];
    if (!std::exchange(block.at_barrier, true)) arrive_at_barrier(id, one);
    if (!block.barrier_opened.valid()) return false;
    block.synced = std::exchange(block.barrier_opened, {});
    block.at_barrier = false;
    return true;
  }

  std::int64_t packet_key(Place place, std::int64_t cell) const {
    return ((place.first + cell) * kernels_.shape.ranks) + place.rank.value;
  }

  std::optional<Place> missing_packet(const Instruction& one) const {
    for (const Place& place : one.sources) {
      for (std::int64_t cell = 0; place.space == Space::packets && cell < one.count; ++cell) {
        if (!packets_.contains(packet_key(place, cell)))
          return Place{place.rank, place.space, place.first + cell};
      }
    }
    return std::nullopt;
  }

  void note_packets_written(InstructionId id, std::int64_t cell, EventId event) {
    for (Place place : kernels_.instructions[id].destinations) {
      if (place.space != Space::packets || packets_.emplace(packet_key(place, cell), event).second)
        continue;
      place.first += cell;
      verifier::fail(Fault::race,
                     "{} writes {} a second time, with a flag that cannot be told from the first",
                     kernels_.describe(id), kernels_.describe(place));
    }
  }

  /// Adds the events at which an instruction accesses its cells, and returns them.
  std::vector<EventId> add_accesses(InstructionId id, const Instruction& one, EventId begun) {
    order_.events[id] = EventId(graph().count());
    if (!one.touches_packets()) return {graph().add({begun})};
    std::vector<EventId> events;
    for (std::int64_t cell = 0; cell < one.count; ++cell) {
      std::vector<EventId> causes{begun};
      for (const Place& place : one.sources) {
        if (place.space == Space::packets && one.action == Action::move)
          causes.push_back(packets_.at(packet_key(place, cell)));
      }
      note_packets_written(id, cell, events.emplace_back(graph().add(causes)));
    }
    return events;
  }

  bool try_instruction(InstructionId id) {
    const Instruction& one = kernels_.instructions[id];
    BlockState& block = blocks_[one.block];
    switch (one.action) {
      case Action::sync_threads:
        sync_threads(block);
        break;
      case Action::barrier:
        return try_barrier(id, one);
      case Action::signal:
        signal(id, one);
        break;
      case Action::wait:
        return try_wait(id, one);
      case Action::flush:
        advance_thread(one, {drain(counters_[one.counter], advance_thread(one))});
        break;
      case Action::port_put: {
        const EventId issued = advance_thread(one);
        for (const EventId done : add_accesses(id, one, issued))
          counters_[one.counter].queued.push_back({issued, done});
        break;
      }
      case Action::move:
        if (missing_packet(one)) return false;
        std::ranges::copy(add_accesses(id, one, block.synced), std::back_inserter(block.unsynced));
        break;
    }
    return true;
  }

  void require_all_finished() const {
    std::vector<std::string> stuck;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const InstructionId id = blocks_[block].next;
      if (id == kernels_.blocks[block].end) continue;
      const Instruction& one = kernels_.instructions[id];
      std::string cause = "other thread blocks";
      if (one.action == Action::wait) cause = kernels_.counters[one.counter].describe();
      if (const std::optional<Place> packet = missing_packet(one))
        cause = kernels_.describe(*packet);
      stuck.push_back(fmt::format("[{} waits for {}]", kernels_.describe(id), cause));
    }
    if (stuck.empty()) return;
    verifier::fail(Fault::deadlock, "deadlock: {}", listed(stuck, 4));
  }

  const Kernels& kernels_;
  IdVector<CounterId, CounterUse>& uses_;
  IdVector<CounterId, CounterState> counters_;
  std::vector<BlockState> blocks_;
  std::map<std::pair<Rank, int>, Barrier> barriers_;
  std::unordered_map<std::int64_t, EventId> packets_;
  Ordering order_;
  bool found_racing_signals_ = false;
};

}  // namespace

EventId EventGraph::add(std::span<const EventId> causes) {
  causes_.insert(causes_.end(), causes.begin(), causes.end());
  starts_.push_back(causes_.size());
  return EventId(count() - 1);
}

std::span<const EventId> EventGraph::causes(EventId event) const {
  return std::span(causes_).subspan(starts_[event.value],
                                    starts_[event.value + 1] - starts_[event.value]);
}

bool EventGraph::precedes(EventId earlier, EventId later) const {
  if (earlier >= later) return earlier == later;
  if (last_found_ == std::pair(earlier, later)) return true;
  visited_in_.resize(count());
  ++searches_;
  frontier_.assign(1, later);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows
  for (std::size_t next = 0; next < frontier_.size(); ++next) {
    for (const EventId cause : causes(frontier_[next])) {
      if (cause == earlier) {
        last_found_ = {earlier, later};
        return true;
      }
      if (cause > earlier && std::exchange(visited_in_[cause], searches_) != searches_)
        frontier_.push_back(cause);
    }
  }
  return false;
}

Ordering order_of(const Kernels& kernels) {
  IdVector<CounterId, CounterUse> uses = count_uses(kernels);
  while (true) {
    if (std::optional<Ordering> order = KernelRun(kernels, uses).run()) return *std::move(order);
  }
}

}  // namespace collsim::mscclpp
