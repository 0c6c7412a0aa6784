// The executor for back ends whose transfers block, such as Gloo and NCCL: it runs in rounds.
#include <algorithm>
#include <deque>

#include "algorithms/interpreter.hpp"
#include "validation/runner/executor.hpp"

namespace collsim::real {
namespace {

/// What one rank does in a round: its steps, and then an exchange of messages.
struct Round {
  struct Task {
    StepRef at;
    int slice;
  };
  struct Arrival {
    ConnectionId connection;
    std::size_t bytes;
  };
  std::vector<Task> tasks;
  std::vector<Arrival> arrivals;
};

/// Interprets all ranks' programs, with no data, and records this rank's rounds. Every send thus
/// meets its receive in the same round, and a library that blocks cannot deadlock.
class RoundPlanner : private Transport {
 public:
  explicit RoundPlanner(const RankBuffers& buffers) : buffers_(buffers) {
    for (const Rank rank : buffers.schedule.programs.ids()) {
      interpreters_.add(interpreters_.empty()
                            ? Interpreter(buffers.schedule, rank, buffers.binding.slices, *this)
                            : Interpreter(interpreters_.front(), rank));
    }
  }

  std::vector<Round> run(Heartbeat& heartbeat) {
    const auto& connections = buffers_.schedule.connections;
    for (Interpreter& interpreter : interpreters_) interpreter.start();
    while (!sends_.empty()) {
      heartbeat.beat();
      if (!rounds_.back().tasks.empty() || !rounds_.back().arrivals.empty()) rounds_.emplace_back();
      for (const Operation& operation : std::exchange(sends_, {})) {
        const ConnectionId connection = operation.step->send;
        interpreters_[operation.rank].finished(operation.at.lane);
        interpreters_[connections[connection].to].message_arrived(connection);
      }
    }
    if (!std::ranges::all_of(interpreters_, &Interpreter::done))
      throw RunError("the schedule cannot finish");
    return std::move(rounds_);
  }

 private:
  void perform(const Operation& operation) override {
    if (operation.rank == buffers_.rank)
      rounds_.back().tasks.push_back({operation.at, operation.slice});
    const ConnectionId send = operation.step->send;
    if (!send.valid()) return interpreters_[operation.rank].finished(operation.at.lane);
    sends_.push_back(operation);
    if (buffers_.schedule.connections[send].to != buffers_.rank) return;
    // The payload names the sender's chunks, and blocks of one number may differ between ranks.
    const std::uint64_t elements =
        buffers_.binding.elements(operation.rank, operation.step->payload(), operation.slice);
    rounds_.back().arrivals.push_back({send, elements * size_of(buffers_.reduction.type)});
  }
  void release(ConnectionId connection) override {
    interpreters_[buffers_.schedule.connections[connection].from].slot_freed(connection);
  }

  const RankBuffers& buffers_;
  IdVector<Rank, Interpreter> interpreters_;
  std::vector<Operation> sends_;
  std::vector<Round> rounds_{1};
};

/// All device work is on queue 0, so a staging block can be reused as soon as its last use is
/// queued. Only the host must wait before it touches a block.
class LockstepExecutor final : public Executor {
 public:
  LockstepExecutor(const RankBuffers& buffers, StepWorker& worker, Backend& backend,
                   Heartbeat& heartbeat)
      : buffers_(buffers),
        worker_(worker),
        backend_(backend),
        heartbeat_(heartbeat),
        rounds_(RoundPlanner(buffers).run(heartbeat)) {}

  void run() override {
    for (const Round& round : rounds_) {
      heartbeat_.throw_if_aborted();
      run_round(round);
    }
  }

 private:
  void run_round(const Round& round) {
    const Schedule& schedule = buffers_.schedule;
    std::vector<Transfer> sends;
    std::vector<StepWorker::Staging> outgoing_blocks;
    for (const Round::Task& task : round.tasks) {
      heartbeat_.begin_step(task.at);
      const Step step = schedule.programs[buffers_.rank].lanes[task.at.lane].step(task.at.index);
      StepWorker::Staging message;
      if (step.receive.valid()) {
        message = std::move(inboxes_[step.receive].front());
        inboxes_[step.receive].pop_front();
      }
      StepWorker::Work work = worker_.perform(step, task.slice, std::move(message), 0);
      if (work.outgoing.empty()) continue;
      sends.push_back({step.send, schedule.connections[step.send].to, work.outgoing.front()});
      outgoing_blocks.push_back(std::move(work.staging));
    }
    std::vector<Transfer> receives;
    for (const auto& [connection, bytes] : round.arrivals) {
      std::byte* block = inboxes_[connection].emplace_back(worker_.take_staging()).get();
      if (bytes > 0)
        receives.push_back({connection, schedule.connections[connection].from, {block, bytes}});
    }
    if (sends.empty() && receives.empty()) return;
    if (!backend_.memory_access().device_memory) buffers_.device.wait(0, heartbeat_);
    backend_.exchange(sends, receives);
  }

  const RankBuffers& buffers_;
  StepWorker& worker_;
  Backend& backend_;
  Heartbeat& heartbeat_;
  std::vector<Round> rounds_;
  std::map<ConnectionId, std::deque<StepWorker::Staging>> inboxes_;
};

}  // namespace

std::unique_ptr<Executor> make_lockstep_executor(const RankBuffers& buffers, StepWorker& worker,
                                                 Backend& backend, Heartbeat& heartbeat) {
  return std::make_unique<LockstepExecutor>(buffers, worker, backend, heartbeat);
}

}  // namespace collsim::real
