#include "sim/simulate.hpp"

#include <algorithm>

#include "algorithms/binding.hpp"
#include "algorithms/interpreter.hpp"
#include "sim/bottlenecks.hpp"
#include "sim/isolation.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim {
namespace {

/// The transport of all ranks at once. An operation reduces or copies, pays for its message, and
/// pushes the bytes out, in that order. Its lane is then free, and the message arrives one latency
/// later: SimGrid's links have none, since it would skew their shares.
class SimulatedTransport : public Transport {
 public:
  SimulatedTransport(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                     const Binding& binding, SimGridDriver driver)
      : schedule_(schedule), binding_(binding), network_(driver) {
    IdVector<LinkId, ResourceId> resources(fabric.links().size());
    const IdVector<ConnectionId, Path> binding_links =
        possible_bottlenecks(schedule, fabric, profile);
    for (const ConnectionId id : schedule.connections.ids()) {
      std::vector<ResourceId> route;
      for (const LinkId link : binding_links[id]) {
        if (!resources[link].valid()) {
          resources[link] = network_.add_resource(profile.usable_bandwidth(fabric.link(link)));
        }
        route.push_back(resources[link]);
      }
      const Path& path = schedule.connections[id].path;
      wires_.add(
          {network_.add_route(route), profile.per_message(fabric, path), fabric.latency(path)});
    }
    const auto unit = [&](std::optional<Bandwidth> rate) {
      return rate ? network_.add_route({network_.add_resource(*rate)}) : RouteId();
    };
    for (const Rank rank : schedule.programs.ids()) {
      gpus_.add({Interpreter(schedule, rank, binding.slices, *this), operations_.size(),
                 unit(profile.reduce_rate), unit(profile.copy_rate)});
      operations_.resize(operations_.size() + schedule.programs[rank].lanes.size());
    }
  }

  Simulation run() {
    network_.run(
        [this] {
          for (Gpu& gpu : gpus_) gpu.interpreter.start();
        },
        [this](FlowNetwork::Token token) {
          resume(static_cast<Stage>(token % stages), token / stages);
        });
    std::vector<std::string> waiting;
    for (const Gpu& gpu : gpus_) {
      for (std::string& line : gpu.interpreter.waiting())
        waiting.push_back(fmt::format("({})", line));
    }
    if (!waiting.empty()) throw RunError("the schedule cannot finish: {}", listed(waiting, 8));
    return {end_, network_.effort()};
  }

  void perform(const Operation& operation) override {
    const Gpu& gpu = gpus_[operation.rank];
    const std::size_t index = gpu.first_operation + operation.at.lane.value;
    operations_[index] = operation;
    const Step& step = *operation.step;
    if (step.inputs() > 1 && gpu.reducer.valid()) {
      network_.start_flow(gpu.reducer, {size_of(operation).count * (step.inputs() - 1)}, 1,
                          token(Stage::computed, index));
    } else if (gpu.copier.valid() && copies(operation)) {
      network_.start_flow(gpu.copier, size_of(operation), 1, token(Stage::computed, index));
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

  static FlowNetwork::Token token(Stage stage, std::uint64_t index) {
    return (index * stages) + static_cast<std::uint64_t>(stage);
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
      if (send.valid())
        network_.start_timer(wires_[send].latency, token(Stage::arrived, send.value));
      end_ = network_.now();
      gpus_[operation.rank].interpreter.finished(operation.at.lane);
    } else if (stage == Stage::computed && wires_[send].per_message > Seconds{}) {
      network_.start_timer(wires_[send].per_message, token(Stage::prepared, index));
    } else {
      network_.start_flow(wires_[send].route, size_of(operation),
                          schedule_.connections[send].weight, token(Stage::sent, index));
    }
  }

  const Schedule& schedule_;
  Binding binding_;
  FlowNetwork network_;
  IdVector<ConnectionId, Wiring> wires_;
  IdVector<Rank, Gpu> gpus_;
  std::vector<Operation> operations_;  // the current one of each lane
  Seconds end_{};
};

}  // namespace

Simulation simulate(const Schedule& schedule, const Fabric& fabric, const Profile& profile,
                    Bytes size, int slices, SimGridDriver driver) {
  const Binding binding = bind_sizes(schedule, schedule.shape.block_size(size).count, slices);
  Simulation result = run_isolated(
      [&] { return SimulatedTransport(schedule, fabric, profile, binding, driver).run(); });
  result.time += profile.launch;
  return result;
}

}  // namespace collsim
