// A lane blocks on named events alone, and a connection has one lane at each end. So all timings
// reach the same state unless two accesses race, and one execution that checks for races speaks
// for them all.
#include "algorithms/verifier.hpp"

#include <deque>
#include <unordered_map>
#include <utility>

#include "algorithms/verifier/memory.hpp"
#include "algorithms/verifier/structure.hpp"
#include "topologies/text.hpp"

namespace collsim::verifier {
namespace {

class Execution {
 public:
  Execution(const Schedule& schedule, int slots)
      : schedule_(schedule),
        slots_(slots),
        history_(schedule),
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
  struct Thread {
    Rank rank;
    StepRef at;
  };
  struct Message {
    std::vector<Value> values;
    Event sender;
  };
  struct Queue {
    std::vector<Message> messages;
    int sleeper = -1;  ///< the receiver if the queue is empty, the sender if it is full
  };

  const Lane& lane_of(const Thread& thread) const {
    return schedule_.programs[thread.rank].lanes[thread.at.lane];
  }

  Event awaited(Rank rank, const Step& step) const {
    for (const StepRef& wait : step.waits) {
      if (!history_.has_run(history_.event(rank, wait))) return history_.event(rank, wait);
    }
    return {};
  }

  bool starved(const Step& step) const {
    return step.receive.valid() && queues_[step.receive].messages.empty();
  }

  std::string cause(const Thread& thread) const {
    const Step step = lane_of(thread).step(thread.at.index);
    if (const Event event = awaited(thread.rank, step); event.valid()) {
      return fmt::format("({})", history_.describe(event));
    }
    return starved(step)
               ? fmt::format("a message from rank {}",
                             schedule_.connections[step.receive].from.value)
               : fmt::format("a free slot to rank {}", schedule_.connections[step.send].to.value);
  }

  void run_thread(int id) {
    for (Thread& thread = threads_[id]; thread.at.index < lane_of(thread).size();
         ++thread.at.index) {
      const Step step = lane_of(thread).step(thread.at.index);
      if (const Event event = awaited(thread.rank, step); event.valid()) {
        sleepers_[event.value].push_back(id);
        return;
      }
      if (starved(step)) {
        queues_[step.receive].sleeper = id;
        return;
      }
      if (step.send.valid() && std::ssize(queues_[step.send].messages) >= slots_) {
        queues_[step.send].sleeper = id;
        return;
      }
      execute(thread, step);
    }
  }

  void wake(Queue& queue) {
    if (queue.sleeper >= 0) ready_.push_back(std::exchange(queue.sleeper, -1));
  }

  Message take(const Step& step, Event event) {
    if (!step.receive.valid()) return {};
    Queue& queue = queues_[step.receive];
    Message message = std::move(queue.messages.front());
    queue.messages.erase(queue.messages.begin());
    wake(queue);
    if (std::ssize(message.values) != chunk_count(step.payload())) {
      fail(Fault::unmatched, "{} receives {}, but {} sends {}", history_.describe(event),
           counted(chunk_count(step.payload()), "chunk"), history_.describe(message.sender),
           message.values.size());
    }
    return message;
  }

  void execute(const Thread& thread, const Step& step) {
    const Rank rank = thread.rank;
    const Event event = history_.event(rank, thread.at);
    auto [values, sender] = take(step, event);
    history_.begin(rank, thread.at, step, sender);
    if (!step.operand.empty())
      memory_.combine(values, memory_.read(rank, step.operand, event), event);
    if (step.accumulate) memory_.combine(values, memory_.read(rank, step.store, event), event);
    memory_.write(rank, step.store, values, event);
    if (step.send.valid()) {
      queues_[step.send].messages.push_back({std::move(values), event});
      wake(queues_[step.send]);
    }
    if (auto woken = sleepers_.extract(event.value)) {
      ready_.insert(ready_.end(), woken.mapped().begin(), woken.mapped().end());
    }
  }

  const Schedule& schedule_;
  int slots_;
  History history_;
  Memory memory_;
  IdVector<ConnectionId, Queue> queues_;
  std::vector<Thread> threads_;
  std::deque<int> ready_;
  std::unordered_map<int, std::vector<int>> sleepers_;  // by the event that they wait for
};

}  // namespace
}  // namespace collsim::verifier

namespace collsim {

void verify(const Schedule& schedule, int slots) {
  verifier::check_structure(schedule);
  verifier::Execution(schedule, slots).run();
}

void verify(const Schedule& schedule, const Problem& problem) {
  verify(schedule);
  verifier::check_placement(schedule, problem);
}

}  // namespace collsim
