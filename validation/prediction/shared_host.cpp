#include "validation/prediction/shared_host.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>

#include "algorithms/interpreter.hpp"
#include "base/error.hpp"
#include "base/median.hpp"

namespace collsim::real {
namespace {

/// Runs every rank's interpreter, with a queue of tasks for each rank. All busy ranks work at one
/// speed, so the order in which tasks end is kept on a clock that counts work at full speed.
class SharedHost : private Transport {
 public:
  SharedHost(const Schedule& schedule, const Binding& binding, ElementType type,
             const HostCosts& costs, int calls)
      : schedule_(schedule), binding_(binding), element_bytes_(size_of(type)), costs_(costs) {
    for (const Rank rank : schedule.programs.ids()) {
      ranks_.add({ranks_.empty() ? Interpreter(schedule, rank, binding.slices, *this)
                                 : Interpreter(ranks_.front().interpreter, rank),
                  calls - 1});
    }
  }

  /// Returns the time at which the last rank ends its last call.
  Seconds run() {
    for (RankState& rank : ranks_) rank.interpreter.start();
    Seconds time{};
    while (!task_ends_.empty()) {
      const auto [end, rank] = *task_ends_.begin();
      const auto busy_ranks = static_cast<double>(task_ends_.size());
      time += (end - work_clock_) * std::max(1.0, busy_ranks / costs_.parallel_ranks);
      work_clock_ = end;
      task_ends_.erase(task_ends_.begin());
      end_task(rank);
    }
    if (!std::ranges::all_of(ranks_, [](const RankState& rank) { return rank.interpreter.done(); }))
      throw RunError("the schedule cannot finish");
    return time;
  }

 private:
  struct Task {
    Seconds work;
    std::function<void()> on_end;
  };
  struct RankState {
    Interpreter interpreter;
    int calls_left;
    std::deque<Task> tasks{};
  };

  void add_task(Rank rank, Task task) {
    if (ranks_[rank].tasks.empty()) task_ends_.emplace(work_clock_ + task.work, rank);
    ranks_[rank].tasks.push_back(std::move(task));
  }

  void end_task(Rank rank) {
    RankState& state = ranks_[rank];
    const Task task = std::move(state.tasks.front());
    state.tasks.pop_front();
    if (!state.tasks.empty()) task_ends_.emplace(work_clock_ + state.tasks.front().work, rank);
    task.on_end();
    if (!state.interpreter.done() || state.calls_left == 0) return;
    --state.calls_left;
    state.interpreter.restart();
  }

  /// A message that is only stored is received in its place, and needs no copy.
  Seconds local_work_per_byte(const Step& step) const {
    if (step.inputs() > 1) return costs_.reduce_byte * (step.inputs() - 1);
    const bool copies = !step.operand.empty() && !step.store.empty() && step.operand != step.store;
    return copies ? costs_.copy_byte : Seconds{};
  }

  void perform(const Operation& operation) override {
    const Step& step = *operation.step;
    const auto bytes = static_cast<double>(
        binding_.elements(operation.rank, step.payload(), operation.slice) * element_bytes_);
    const ConnectionId send = step.send;
    const Seconds move = send.valid() ? costs_.per_message + (costs_.move_byte * bytes) : Seconds{};
    const auto finish = [this, send, move, rank = operation.rank, lane = operation.at.lane] {
      if (send.valid()) {
        const Rank to = schedule_.connections[send].to;
        add_task(to, {move, [this, send, to] { ranks_[to].interpreter.message_arrived(send); }});
      }
      ranks_[rank].interpreter.finished(lane);
    };
    add_task(operation.rank, {(local_work_per_byte(step) * bytes) + move, finish});
  }

  void release(ConnectionId connection) override {
    ranks_[schedule_.connections[connection].from].interpreter.slot_freed(connection);
  }

  const Schedule& schedule_;
  const Binding& binding_;
  std::size_t element_bytes_;
  HostCosts costs_;
  IdVector<Rank, RankState> ranks_;
  std::multimap<Seconds, Rank> task_ends_;  // of each busy rank's first task
  Seconds work_clock_{};
};

Seconds median_time(const std::vector<HostProbe>& repeats, Seconds HostProbe::* field) {
  std::vector<Seconds> times;
  times.reserve(repeats.size());
  for (const HostProbe& probe : repeats) times.push_back(probe.*field);
  return median_of(std::move(times));
}

}  // namespace

std::vector<HostCosts> fit_host_costs(std::span<const HostProbe> probes, int ranks) {
  std::map<Bytes, std::vector<HostProbe>> by_size;
  for (const HostProbe& probe : probes) by_size[probe.size].push_back(probe);
  std::vector<HostCosts> fitted;
  for (const auto& [size, repeats] : by_size) {
    const Seconds swap = median_time(repeats, &HostProbe::swap);
    const double speed =
        std::clamp(median_time(repeats, &HostProbe::pair) / swap, std::min(2.0 / ranks, 1.0), 1.0);
    // In a swap, each rank sends and receives every byte, and all ranks are busy.
    const Seconds each_end = swap * speed / 2;
    const int messages = repeats.front().messages;
    const Seconds per_message =
        std::min(each_end / messages, fitted.empty() ? each_end : fitted.front().per_message);
    const auto per_byte = [bytes = static_cast<double>(size.count)](Seconds time) {
      return std::max(time, Seconds{}) / bytes;
    };
    HostCosts costs{size, ranks * speed, per_message};
    // The smallest probe is too small to tell what bytes cost.
    if (!fitted.empty()) {
      costs.move_byte = per_byte(each_end - (per_message * messages));
      costs.reduce_byte = per_byte((median_time(repeats, &HostProbe::reduce) - swap) * speed);
      costs.copy_byte = per_byte((median_time(repeats, &HostProbe::copy) - swap) * speed);
    }
    fitted.push_back(costs);
  }
  return fitted;
}

const HostCosts& nearest_costs(std::span<const HostCosts> costs, Bytes size) {
  return *std::ranges::min_element(costs, {}, [&](const HostCosts& each) {
    return std::abs(
        std::log(static_cast<double>(each.size.count) / static_cast<double>(size.count)));
  });
}

Seconds simulate_shared_host(const Schedule& schedule, const Binding& binding, ElementType type,
                             const HostCosts& costs, int batch) {
  const auto time_of = [&](int calls) {
    return SharedHost(schedule, binding, type, costs, calls).run();
  };
  if (batch == 1) return time_of(1);
  // A batch is timed from the end of an untimed call. A few calls give its steady pace.
  const int calls = std::min(batch, 4);
  return (time_of(calls + 1) - time_of(1)) / calls;
}

}  // namespace collsim::real
