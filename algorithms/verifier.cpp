// A lane blocks on named events alone, and a connection has one lane at each end. So all timings
// reach the same state unless two accesses race, and one execution that checks for races speaks
// for them all.
#include "algorithms/verifier.hpp"

#include <deque>
#include <utility>

#include "algorithms/verifier/memory.hpp"
#include "algorithms/verifier/structure.hpp"
#include "base/text.hpp"

namespace collsim::verifier {
namespace {

class Execution {
 public:
  Execution(const Schedule& schedule, int slots, bool traced)
      : schedule_(schedule),
        slots_(slots),
        history_(schedule, traced),
        memory_(schedule, history_),
        queues_(schedule.connections.size()) {
    for (const Rank rank : schedule.programs.ids()) {
      for (const LaneId lane : schedule.programs[rank].lanes.ids()) {
        ready_.push_back(static_cast<int>(threads_.size()));
        threads_.push_back({rank, {lane, 0}});
      }
    }
  }

  void run() {
    for (; !ready_.empty(); ready_.pop_front()) run_thread(ready_.front());
    std::vector<std::string> stuck;
    for (const Thread& thread : threads_) {
      if (thread.at.index == lane_of(thread).size()) continue;
      stuck.push_back(
          fmt::format("({}) waits for {}", describe(thread.rank, thread.at), cause(thread)));
    }
    if (!stuck.empty()) {
      fail(Fault::deadlock, "deadlock with {} a connection: {}", counted(slots_, "slot"),
           listed(stuck, 8));
    }
    memory_.check_outputs();
  }

 private:
  /// One for each lane, numbered as History does.
  struct Thread {
    Rank rank;
    StepRef at;
    int first_sleeper = -1;  ///< of the threads that wait for a step of this one
    int next_sleeper = -1;   ///< of those that wait for the same thread as this one
    int awaited_step = 0;
  };
  struct Message {
    Values values;
    Event sender;
    int next = -1;  ///< in its queue
  };
  struct Queue {
    int oldest = -1;
    int newest = -1;
    int messages = 0;
    int sleeper = -1;  ///< the receiver if the queue is empty, the sender if it is full
  };

  const Lane& lane_of(const Thread& thread) const {
    return schedule_.programs[thread.rank].lanes[thread.at.lane];
  }

  const StepRef* awaited(Rank rank, const Step& step) const {
    for (const StepRef& wait : step.waits) {
      if (threads_[history_.lane(rank, wait.lane)].at.index <= wait.index) return &wait;
    }
    return nullptr;
  }

  bool starved(const Step& step) const {
    return step.receive.valid() && queues_[step.receive].messages == 0;
  }

  std::string cause(const Thread& thread) const {
    const Step step = lane_of(thread).step(thread.at.index);
    if (const StepRef* wait = awaited(thread.rank, step))
      return fmt::format("({})", collsim::describe(thread.rank, *wait));
    return starved(step)
               ? fmt::format("a message from rank {}",
                             schedule_.connections[step.receive].from.value)
               : fmt::format("a free slot to rank {}", schedule_.connections[step.send].to.value);
  }

  void run_thread(int id) {
    Thread& thread = threads_[id];
    for (const Lane& lane = lane_of(thread); thread.at.index < lane.size(); ++thread.at.index) {
      const Step step = lane.step(thread.at.index);
      if (const StepRef* wait = awaited(thread.rank, step)) {
        Thread& other = threads_[history_.lane(thread.rank, wait->lane)];
        thread.awaited_step = wait->index;
        thread.next_sleeper = std::exchange(other.first_sleeper, id);
        return;
      }
      if (starved(step)) {
        queues_[step.receive].sleeper = id;
        return;
      }
      if (step.send.valid() && queues_[step.send].messages >= slots_) {
        queues_[step.send].sleeper = id;
        return;
      }
      execute(thread, step);
      wake_sleepers(thread);
    }
  }

  void wake(Queue& queue) {
    if (queue.sleeper >= 0) ready_.push_back(std::exchange(queue.sleeper, -1));
  }

  void wake_sleepers(Thread& thread) {
    for (int* link = &thread.first_sleeper; *link >= 0;) {
      Thread& sleeper = threads_[*link];
      if (sleeper.awaited_step == thread.at.index) {
        ready_.push_back(std::exchange(*link, sleeper.next_sleeper));
      } else {
        link = &sleeper.next_sleeper;
      }
    }
  }

  /// The message that the step receives, or else an empty one.
  int take(const Step& step, Event event) {
    if (!step.receive.valid()) {
      if (spare_.empty()) {
        spare_.push_back(static_cast<int>(messages_.size()));
        messages_.emplace_back();
      }
      const int blank = spare_.back();
      spare_.pop_back();
      return blank;
    }
    Queue& queue = queues_[step.receive];
    const Message& message = messages_[queue.oldest];
    --queue.messages;
    wake(queue);
    if (std::ssize(message.values) != chunk_count(step.payload())) {
      fail(Fault::unmatched, "{} receives {}, but {} sends {}", history_.describe(event),
           counted(chunk_count(step.payload()), "chunk"), history_.describe(message.sender),
           message.values.size());
    }
    return std::exchange(queue.oldest, message.next);
  }

  void execute(const Thread& thread, const Step& step) {
    const Rank rank = thread.rank;
    const Event event = history_.event(rank, thread.at);
    const int index = take(step, event);
    Message& message = messages_[index];
    history_.begin(rank, thread.at, step, step.receive.valid() ? message.sender : Event());
    if (!step.operand.empty()) memory_.take_in(rank, step.operand, message.values, event);
    if (step.accumulate) memory_.take_in(rank, step.store, message.values, event);
    if (!step.store.empty()) memory_.write(rank, step.store, message.values, event);
    if (!step.send.valid()) {
      memory_.discard(message.values);
      spare_.push_back(index);
      return;
    }
    message.sender = event;
    Queue& queue = queues_[step.send];
    (queue.messages++ == 0 ? queue.oldest : messages_[queue.newest].next) = index;
    queue.newest = index;
    wake(queue);
  }

  const Schedule& schedule_;
  int slots_;
  History history_;
  Memory memory_;
  IdVector<ConnectionId, Queue> queues_;
  std::vector<Thread> threads_;
  std::deque<int> ready_;
  std::vector<Message> messages_;
  std::vector<int> spare_;  // of those
};

}  // namespace
}  // namespace collsim::verifier

namespace collsim {

void verify(const Schedule& schedule, int slots) {
  verifier::check_structure(schedule);
  try {
    verifier::Execution(schedule, slots, false).run();
  } catch (const verifier::NeedsTrace&) {
    verifier::Execution(schedule, slots, true).run();
  }
}

void verify(const Schedule& schedule, const Problem& problem) {
  verify(schedule);
  verifier::check_placement(schedule, problem);
}

}  // namespace collsim
