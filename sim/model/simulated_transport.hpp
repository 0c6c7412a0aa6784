// Runs one job's steps on a simulated cluster.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "algorithms/interpreter.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/model/job_costs.hpp"
#include "sim/model/path_costs.hpp"
#include "sim/model/simulated_cluster.hpp"
#include "sim/model/step_work.hpp"
#include "sim/simulate.hpp"
#include "sim/symmetry/lumping.hpp"

namespace collsim {

/// The transport for all ranks of one job. An operation reduces or copies, pays the per-message
/// overhead, and sends its bytes, in that order. Its lane is then free, and the message arrives one
/// latency later. Latency is a timer, because latency on SimGrid's links would skew their sharing.
class SimulatedTransport : public Transport {
 public:
  SimulatedTransport(const Job& job, int number, const Fabric& fabric, const Profile& profile,
                     SimulatedCluster& cluster, const StepWatcher* watcher)
      : schedule_(*job.schedule),
        lumps_(job.lumps),
        watcher_(watcher),
        work_(job, profile),
        job_(number),
        cluster_(cluster) {
    const PathKinds kinds(schedule_, fabric);
    costs_ = kinds.costs(profile);
    job_costs_ = job_costs(lumps_ != nullptr ? lumps_->scale : job_scale(schedule_, kinds), profile,
                           job.size, job.full_slices());
    connections_.reserve(schedule_.connections.size());
    for (const ConnectionId id : schedule_.connections.ids()) {
      const Connection& connection = schedule_.connections[id];
      const SimulatedCluster::Stripes stripes = cluster.add_connection(job_, id);
      connections_.add({stripes.front().route, kinds.of(id), connection.weight, connection.from,
                        connection.to,
                        stripes.size() > 1 ? static_cast<int>(striped_.size()) : -1});
      if (stripes.size() > 1) striped_.push_back(stripes);
    }
    std::size_t lanes = 0;
    for (const Rank rank : schedule_.programs.ids()) {
      const auto engine = [&](ActivityKind work, std::optional<Bandwidth> rate) {
        return schedule_.is_switch(rank) ? RouteId() : cluster.gpu_engine(job_, rank, work, rate);
      };
      gpus_.add({gpus_.empty() ? Interpreter(schedule_, rank, job.slices, *this)
                               : Interpreter(gpus_.front().interpreter, rank),
                 lanes, engine(ActivityKind::reduction, profile.reduce_rate),
                 engine(ActivityKind::copy, profile.copy_rate)});
      lanes += schedule_.programs[rank].lanes.size();
    }
    pending_.resize(lanes);
  }

  void start() {
    for (Gpu& gpu : gpus_) gpu.interpreter.start();
  }

  /// Runs the job again, once it has finished.
  void restart(int slices) {
    const IdVector<Rank, Gpu> earlier = std::exchange(gpus_, {});
    for (const Rank rank : earlier.ids()) {
      const Gpu& gpu = earlier[rank];
      gpus_.add({gpus_.empty() ? Interpreter(schedule_, rank, slices, *this)
                               : Interpreter(gpus_.front().interpreter, rank),
                 gpu.first_operation, gpu.reducer, gpu.copier});
    }
    finished_ranks_ = 0;
    start();
  }

  bool has_finished() {
    while (finished_ranks_ < gpus_.count() && gpus_[Rank(finished_ranks_)].interpreter.done())
      ++finished_ranks_;
    return finished_ranks_ == gpus_.count();
  }

  /// Returns a token that no transport uses, for a timer of the caller's own.
  static SimulatedCluster::Token foreign_token(std::uint64_t index) {
    return (index * stage_count) + stage_count - 1;
  }
  static std::optional<std::uint64_t> foreign_index(SimulatedCluster::Token token) {
    return token % stage_count == stage_count - 1 ? std::optional(token / stage_count)
                                                  : std::nullopt;
  }

  const JobCosts& costs() const { return job_costs_; }

  void on_end(SimulatedCluster::Token token) {
    resume(static_cast<Stage>(token % stage_count), token / stage_count);
  }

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
    PendingOperation& pending = pending_[index];
    pending = {operation.rank, operation.at, operation.slice, step.send};
    if (step.send.valid()) pending.size = work_.size(operation.rank, step, operation.slice);
    if (const auto work = work_.computation(operation.rank, step, operation.slice)) {
      cluster_.start_flow(work->kind == ActivityKind::copy ? gpu.copier : gpu.reducer, work->size,
                          1,
                          lumps_ != nullptr ? lumps_->lanes[operation.rank][operation.at.lane] : 1,
                          token(Stage::computed, index), make_activity(work->kind, pending));
    } else if (const Seconds time =
                   work_.receive_time(operation.rank, operation.at, step, operation.slice);
               time > Seconds{}) {
      cluster_.start_timer(time, token(Stage::computed, index),
                           make_activity(ActivityKind::copy, pending));
    } else {
      resume(Stage::computed, index);
    }
  }

  void release(ConnectionId connection) override {
    gpus_[connections_[connection].from].interpreter.slot_freed(connection);
  }

 private:
  /// The stage of an operation that has just ended.
  enum class Stage : std::uint8_t { computed, overhead_paid, sent, handed_over, arrived };
  static constexpr std::uint64_t stage_count = 8;

  struct Gpu {
    Interpreter interpreter;
    std::size_t first_operation;
    RouteId reducer;
    RouteId copier;
  };
  /// What an operation's later stages need, cached so that they need not decode its step again.
  struct PendingOperation {
    Rank rank;
    StepRef at;
    int slice = 0;
    ConnectionId send;
    int unfinished = 0;  ///< the flows and timers of its transfer
    bool handing_over = false;
    Bytes size{};
  };
  struct ConnectionRoute {
    RouteId route;
    int kind;  ///< the kind of its path; see PathKinds
    int weight;
    Rank from;
    Rank to;
    int striped;  ///< an index into striped_, or -1 if `route` is its only route
  };

  static SimulatedCluster::Token token(Stage stage, std::uint64_t index) {
    return (index * stage_count) + static_cast<std::uint64_t>(stage);
  }

  Activity make_activity(ActivityKind kind, const PendingOperation& operation) const {
    return {kind, operation.rank, operation.at, operation.slice, operation.send, job_};
  }

  /// Continues after `stage`. `index` is a connection for Stage::arrived, and otherwise an index
  /// into pending_.
  void resume(Stage stage, std::uint64_t index) {
    if (stage == Stage::arrived) {
      const ConnectionId connection(index);
      gpus_[connections_[connection].to].interpreter.message_arrived(connection);
      return;
    }
    PendingOperation& operation = pending_[index];
    const ConnectionId send = operation.send;
    if (stage == Stage::handed_over) operation.handing_over = false;
    if (stage == Stage::sent && --operation.unfinished == 0) {
      cluster_.start_timer(costs_[connections_[send].kind].latency,
                           token(Stage::arrived, send.value),
                           make_activity(ActivityKind::flight, operation));
    }
    if (operation.unfinished > 0 || operation.handing_over) return;
    if (!send.valid() || stage == Stage::sent || stage == Stage::handed_over) {
      cluster_.mark_progress(job_);
      if (watcher_ != nullptr) (*watcher_)(send, operation.slice, cluster_.now());
      gpus_[operation.rank].interpreter.finished(operation.at.lane);
    } else if (stage == Stage::computed &&
               costs_[connections_[send].kind].per_message > Seconds{}) {
      cluster_.start_timer(costs_[connections_[send].kind].per_message,
                           token(Stage::overhead_paid, index),
                           make_activity(ActivityKind::overhead, operation));
    } else {
      start_transfer(operation, index);
    }
  }

  void start_transfer(PendingOperation& operation, std::uint64_t index) {
    const SimulatedCluster::Token sent = token(Stage::sent, index);
    const ConnectionRoute& connection = connections_[operation.send];
    const Activity transfer = make_activity(ActivityKind::transfer, operation);
    const PathCosts& costs = costs_[connection.kind];
    const double copies = lumps_ != nullptr ? lumps_->connections[operation.send] : 1;
    if (const auto bytes = static_cast<double>(operation.size.count);
        costs.holding(bytes) > costs.sending(bytes)) {
      operation.handing_over = true;
      const Seconds held(costs.holding(bytes));
      const bool mostly_copies = held > 2 * costs.handover;
      cluster_.start_timer(
          held, token(Stage::handed_over, index),
          make_activity(mostly_copies ? ActivityKind::copy : ActivityKind::overhead, operation));
    }
    // The message has left once both its links and its thread blocks have had their time.
    if (costs.channel_bound) {
      cluster_.start_timer(operation.size / costs.bottleneck, sent,
                           make_activity(ActivityKind::copy, operation));
      ++operation.unfinished;
    }
    if (connection.striped < 0) {
      ++operation.unfinished;
      return cluster_.start_flow(connection.route, operation.size, connection.weight, copies, sent,
                                 transfer);
    }
    double share = 0;
    std::uint64_t bytes_assigned = 0;
    for (const SimulatedCluster::RouteShare& stripe : striped_[connection.striped]) {
      share += stripe.share;
      const std::uint64_t end = std::llround(share * static_cast<double>(operation.size.count));
      cluster_.start_flow(stripe.route, {end - bytes_assigned}, connection.weight, copies, sent,
                          transfer);
      bytes_assigned = end;
      ++operation.unfinished;
    }
  }

  const Schedule& schedule_;
  const Lumping* lumps_;
  const StepWatcher* watcher_;
  StepWork work_;
  int job_;
  SimulatedCluster& cluster_;
  std::vector<PathCosts> costs_;  // by path kind
  JobCosts job_costs_;
  IdVector<ConnectionId, ConnectionRoute> connections_;
  std::vector<SimulatedCluster::Stripes> striped_;
  IdVector<Rank, Gpu> gpus_;
  std::vector<PendingOperation> pending_;  // each lane's current operation
  int finished_ranks_ = 0;
};

}  // namespace collsim
