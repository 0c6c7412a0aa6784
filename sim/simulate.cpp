#include "sim/simulate.hpp"

#include <algorithm>
#include <deque>

#include "algorithms/binding.hpp"
#include "algorithms/interpreter.hpp"
#include "sim/isolation.hpp"
#include "sim/machine.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim {
namespace {

/// The transport of all a job's ranks at once. An operation reduces or copies, pays for its
/// message, and pushes the bytes out, in that order. Its lane is then free, and the message arrives
/// one latency later: SimGrid's links have none, since it would skew their shares.
class SimulatedTransport : public Transport {
 public:
  SimulatedTransport(const Job& job, int number, const Fabric& fabric, const Profile& profile,
                     Machine& machine)
      : schedule_(*job.schedule),
        binding_(bind_sizes(schedule_, schedule_.shape.block_size(job.size).count, job.slices)),
        job_(number),
        machine_(machine) {
    for (const ConnectionId id : schedule_.connections.ids()) {
      const Path& path = schedule_.connections[id].path;
      wires_.add({machine.add_route(machine.links_of(job_, id)), profile.per_message(fabric, path),
                  profile.latency(fabric, path)});
    }
    for (const Rank rank : schedule_.programs.ids()) {
      // A switch reduces at the speed of its links.
      const auto unit = [&](ActivityKind work, std::optional<Bandwidth> rate) {
        return schedule_.is_switch(rank) ? RouteId() : machine.gpu_unit(job_, rank, work, rate);
      };
      gpus_.add({Interpreter(schedule_, rank, job.slices, *this), operations_.size(),
                 unit(ActivityKind::reduction, profile.reduce_rate),
                 unit(ActivityKind::copy, profile.copy_rate)});
      operations_.resize(operations_.size() + schedule_.programs[rank].lanes.size());
    }
  }

  void start() {
    for (Gpu& gpu : gpus_) gpu.interpreter.start();
  }

  void ended(Machine::Token token) { resume(static_cast<Stage>(token % stages), token / stages); }

  void require_finished() const {
    std::vector<std::string> waiting;
    for (const Gpu& gpu : gpus_) {
      for (std::string& line : gpu.interpreter.waiting())
        waiting.push_back(fmt::format("({})", line));
    }
    if (!waiting.empty()) throw RunError("the schedule cannot finish: {}", listed(waiting, 8));
  }

  void perform(const Operation& operation) override {
    const Gpu& gpu = gpus_[operation.rank];
    const std::size_t index = gpu.first_operation + operation.at.lane.value;
    operations_[index] = operation;
    const Step& step = *operation.step;
    if (step.inputs() > 1 && gpu.reducer.valid()) {
      machine_.start_flow(gpu.reducer, {size_of(operation).count * (step.inputs() - 1)}, 1,
                          token(Stage::computed, index), doing(ActivityKind::reduction, operation));
    } else if (gpu.copier.valid() && copies(operation)) {
      machine_.start_flow(gpu.copier, size_of(operation), 1, token(Stage::computed, index),
                          doing(ActivityKind::copy, operation));
    } else {
      resume(Stage::computed, index);
    }
  }

  void release(ConnectionId connection) override {
    gpus_[schedule_.connections[connection].from].interpreter.slot_freed(connection);
  }

 private:
  enum class Stage : std::uint8_t { computed, prepared, sent, arrived };
  static constexpr std::uint64_t stages = 4;

  struct Gpu {
    Interpreter interpreter;
    std::size_t first_operation;
    RouteId reducer;
    RouteId copier;
  };
  struct Wiring {
    RouteId route;
    Seconds per_message;
    Seconds latency;
  };

  static Machine::Token token(Stage stage, std::uint64_t index) {
    return (index * stages) + static_cast<std::uint64_t>(stage);
  }

  Activity doing(ActivityKind kind, const Operation& operation) const {
    return {kind, operation.rank, operation.at, operation.slice, operation.step->send, job_};
  }

  Bytes size_of(const Operation& operation) const {
    return {binding_.elements(operation.step->payload(), operation.slice)};
  }

  bool copies(const Operation& operation) const {
    const auto real = [&](Run run) { return schedule_.unaliased(operation.rank, run); };
    const Step& step = *operation.step;
    return step.inputs() == 1 && !step.operand.empty() && !step.store.empty() &&
           !std::ranges::equal(step.operand, step.store, {}, real, real);
  }

  /// `index` is a connection where a message has arrived, and otherwise an operation.
  void resume(Stage stage, std::uint64_t index) {
    if (stage == Stage::arrived) {
      const ConnectionId connection(index);
      gpus_[schedule_.connections[connection].to].interpreter.message_arrived(connection);
      return;
    }
    const Operation& operation = operations_[index];
    const ConnectionId send = operation.step->send;
    if (!send.valid() || stage == Stage::sent) {
      if (send.valid()) {
        machine_.start_timer(wires_[send].latency, token(Stage::arrived, send.value),
                             doing(ActivityKind::flight, operation));
      }
      machine_.mark_progress(job_);
      gpus_[operation.rank].interpreter.finished(operation.at.lane);
    } else if (stage == Stage::computed && wires_[send].per_message > Seconds{}) {
      machine_.start_timer(wires_[send].per_message, token(Stage::prepared, index),
                           doing(ActivityKind::overhead, operation));
    } else {
      machine_.start_flow(wires_[send].route, size_of(operation),
                          schedule_.connections[send].weight, token(Stage::sent, index),
                          doing(ActivityKind::transfer, operation));
    }
  }

  const Schedule& schedule_;
  Binding binding_;
  int job_;
  Machine& machine_;
  IdVector<ConnectionId, Wiring> wires_;
  IdVector<Rank, Gpu> gpus_;
  std::vector<Operation> operations_;  // the current one of each lane
};

Timeline run_jobs(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                  bool record, SimGridDriver driver) {
  Machine machine(jobs, fabric, profile, driver, record);
  std::deque<SimulatedTransport> transports;
  for (const Job& job : jobs)
    transports.emplace_back(job, static_cast<int>(transports.size()), fabric, profile, machine);
  Timeline timeline = machine.run(
      [&] {
        for (SimulatedTransport& transport : transports) transport.start();
      },
      [&](int job, Machine::Token token) { transports[job].ended(token); });
  for (const SimulatedTransport& transport : transports) transport.require_finished();
  for (JobEnd& end : timeline.jobs) {
    end.launch = profile.launch;
    end.time += end.launch;
  }
  return timeline;
}

}  // namespace

Timeline simulate_together(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                           bool record, SimGridDriver driver) {
  Timeline timeline;
  run_in_processes(
      1, 1,
      [&](int /*index*/) {
        const Timeline made =
            run_jobs(jobs, fabric, profile.under(jobs.front().protocol), record, driver);
        return to_bytes(made.effort) + list_to_bytes(made.jobs) + list_to_bytes(made.activities);
      },
      [&](int /*index*/, const std::string& bytes) {
        const std::string_view lists = std::string_view(bytes).substr(sizeof timeline.effort);
        const std::size_t ends = jobs.size() * sizeof(JobEnd);
        timeline = {list_from_bytes<JobEnd>(lists.substr(0, ends)),
                    list_from_bytes<Activity>(lists.substr(ends)),
                    from_bytes<std::uint64_t>(bytes)};
      });
  return timeline;
}

Simulation simulate(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                    Bytes size, int slices, SimGridDriver driver) {
  const Job job{&schedule, size, slices};
  const Timeline timeline = simulate_together({&job, 1}, fabric, profile, false, driver);
  return {timeline.jobs.front().time, timeline.effort};
}

}  // namespace collsim
