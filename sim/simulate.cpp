#include "sim/simulate.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "algorithms/interpreter.hpp"
#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "base/text.hpp"
#include "sim/model/longest_path.hpp"
#include "sim/model/machine.hpp"
#include "sim/model/path_costs.hpp"
#include "sim/model/schedule_protocols.hpp"
#include "sim/model/step_work.hpp"

namespace collsim {
namespace {

/// The transport of all a job's ranks at once. An operation reduces or copies, pays for its
/// message, and pushes the bytes out, in that order. Its lane is then free, and the message arrives
/// one latency later: SimGrid's links have none, since it would skew their shares.
class SimulatedTransport : public Transport {
 public:
  SimulatedTransport(const Job& job, int number, const Fabric& fabric, const Profile& profile,
                     Machine& machine)
      : schedule_(*job.schedule), work_(job, profile), job_(number), machine_(machine) {
    const PathKinds kinds(schedule_, fabric);
    costs_ = kinds.costs(profile);
    wires_.reserve(schedule_.connections.size());
    for (const ConnectionId id : schedule_.connections.ids()) {
      const Connection& connection = schedule_.connections[id];
      const Machine::Stripes stripes = machine.add_connection(job_, id);
      wires_.add({stripes.front().route, kinds.of(id), connection.weight, connection.from,
                  connection.to, stripes.size() > 1 ? static_cast<int>(striped_.size()) : -1});
      if (stripes.size() > 1) striped_.push_back(stripes);
    }
    std::size_t lanes = 0;
    for (const Rank rank : schedule_.programs.ids()) {
      const auto unit = [&](ActivityKind work, std::optional<Bandwidth> rate) {
        return schedule_.is_switch(rank) ? RouteId() : machine.gpu_unit(job_, rank, work, rate);
      };
      gpus_.add({gpus_.empty() ? Interpreter(schedule_, rank, job.slices, *this)
                               : Interpreter(gpus_.front().interpreter, rank),
                 lanes, unit(ActivityKind::reduction, profile.reduce_rate),
                 unit(ActivityKind::copy, profile.copy_rate)});
      lanes += schedule_.programs[rank].lanes.size();
    }
    pending_.resize(lanes);
  }

  void start() {
    for (Gpu& gpu : gpus_) gpu.interpreter.start();
  }

  void ended(Machine::Token token) { resume(static_cast<Stage>(token % stages), token / stages); }

  void require_finished() const {
    std::vector<std::string> waiting;
    for (const Gpu& gpu : gpus_) {
      if (gpu.interpreter.done()) continue;
      for (std::string& line : gpu.interpreter.waiting())
        waiting.push_back(fmt::format("({})", line));
    }
    if (!waiting.empty()) throw RunError("the schedule cannot finish: {}", listed(waiting, 8));
  }

  void perform(const Operation& operation) override {
    const Gpu& gpu = gpus_[operation.rank];
    const std::size_t index = gpu.first_operation + operation.at.lane.value;
    const Step& step = *operation.step;
    Pending& pending = pending_[index];
    pending = {operation.rank, operation.at, operation.slice, step.send};
    if (step.send.valid()) pending.size = work_.size(step, operation.slice);
    if (const auto work = work_.computation(operation.rank, step, operation.slice)) {
      machine_.start_flow(work->kind == ActivityKind::copy ? gpu.copier : gpu.reducer, work->size,
                          1, token(Stage::computed, index), doing(work->kind, pending));
    } else {
      resume(Stage::computed, index);
    }
  }

  void release(ConnectionId connection) override {
    gpus_[wires_[connection].from].interpreter.slot_freed(connection);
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
  /// All that an operation's later stages need, so that they do not go back to its step.
  struct Pending {
    Rank rank;
    StepRef at;
    int slice = 0;
    ConnectionId send;
    int stripes_under_way = 0;  ///< 0 for a message that is one flow
    Bytes size{};
  };
  struct Wiring {
    RouteId route;
    int kind;
    int weight;
    Rank from;
    Rank to;
    int striped;  ///< an index in striped_, or -1 if `route` is its only one
  };

  static Machine::Token token(Stage stage, std::uint64_t index) {
    return (index * stages) + static_cast<std::uint64_t>(stage);
  }

  Activity doing(ActivityKind kind, const Pending& operation) const {
    return {kind, operation.rank, operation.at, operation.slice, operation.send, job_};
  }

  /// `index` is a connection where a message has arrived, and otherwise an operation.
  void resume(Stage stage, std::uint64_t index) {
    if (stage == Stage::arrived) {
      const ConnectionId connection(index);
      gpus_[wires_[connection].to].interpreter.message_arrived(connection);
      return;
    }
    Pending& operation = pending_[index];
    if (operation.stripes_under_way > 0 && --operation.stripes_under_way > 0) return;
    const ConnectionId send = operation.send;
    if (!send.valid() || stage == Stage::sent) {
      if (send.valid()) {
        machine_.start_timer(costs_[wires_[send].kind].latency, token(Stage::arrived, send.value),
                             doing(ActivityKind::flight, operation));
      }
      machine_.mark_progress(job_);
      gpus_[operation.rank].interpreter.finished(operation.at.lane);
    } else if (stage == Stage::computed && costs_[wires_[send].kind].per_message > Seconds{}) {
      machine_.start_timer(costs_[wires_[send].kind].per_message, token(Stage::prepared, index),
                           doing(ActivityKind::overhead, operation));
    } else {
      start_transfer(operation, token(Stage::sent, index));
    }
  }

  void start_transfer(Pending& operation, Machine::Token sent) {
    const Wiring& wiring = wires_[operation.send];
    const Activity transfer = doing(ActivityKind::transfer, operation);
    if (wiring.striped < 0)
      return machine_.start_flow(wiring.route, operation.size, wiring.weight, sent, transfer);
    double share = 0;
    std::uint64_t given = 0;
    for (const Machine::RouteShare& stripe : striped_[wiring.striped]) {
      share += stripe.share;
      const std::uint64_t end = std::llround(share * static_cast<double>(operation.size.count));
      machine_.start_flow(stripe.route, {end - given}, wiring.weight, sent, transfer);
      given = end;
      ++operation.stripes_under_way;
    }
  }

  const Schedule& schedule_;
  StepWork work_;
  int job_;
  Machine& machine_;
  std::vector<PathCosts> costs_;  // by kind
  IdVector<ConnectionId, Wiring> wires_;
  std::vector<Machine::Stripes> striped_;
  IdVector<Rank, Gpu> gpus_;
  std::vector<Pending> pending_;  // the current one of each lane
};

Timeline run_jobs(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                  bool record, SimGridDriver driver) {
  Machine machine(jobs, fabric, profile, driver, record);
  std::deque<SimulatedTransport> transports;
  for (const Job& job : jobs) {
    transports.emplace_back(job, static_cast<int>(transports.size()), fabric,
                            profile.under(job.protocol), machine);
  }
  Timeline timeline = machine.run(
      [&] {
        for (SimulatedTransport& transport : transports) transport.start();
      },
      [&](int job, Machine::Token token) { transports[job].ended(token); });
  for (const SimulatedTransport& transport : transports) transport.require_finished();
  for (std::size_t i = 0; JobEnd & end : timeline.jobs) {
    end.launch = profile.under(jobs[i++].protocol).launch;
    end.time += end.launch;
  }
  return timeline;
}

}  // namespace

Timeline simulate_together(std::span<const Job> jobs, const Fabric& fabric, const Profile& profile,
                           bool record, SimGridDriver driver) {
  if (std::ranges::count(jobs, nullptr, &Job::schedule) > 0)
    throw InputError("a job has no schedule; give it one from make_schedule");
  Timeline timeline;
  if (jobs.empty()) return timeline;
  run_in_processes(
      1, 1,
      [&](int /*index*/) {
        const Timeline made = run_jobs(jobs, fabric, profile, record, driver);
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

Simulation simulate_here(const Job& job, const Fabric& fabric, const Profile& profile,
                         SimGridDriver driver) {
  const Profile& costs = profile.under(job.protocol);
  if (driver == SimGridDriver::fastest && has_long_lanes(*job.schedule)) {
    if (const std::optional<Simulation> alone = longest_path(job, fabric, costs)) return *alone;
  }
  const auto run = [&] {
    const Timeline timeline = run_jobs({&job, 1}, fabric, profile, false, driver);
    return Simulation{timeline.jobs.front().time, timeline.effort};
  };
  return FlowNetwork::can_repeat(driver) ? run() : run_isolated(run);
}

Simulation simulate(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                    Bytes size, int slices, SimGridDriver driver) {
  const Job job{&schedule, size, slices, {}, protocols_for(schedule, profile).front()};
  return run_isolated([&] { return simulate_here(job, fabric, profile, driver); });
}

}  // namespace collsim
