#include "sim/search/pipeline_model.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "algorithms/interpreter.hpp"

namespace collsim {
namespace {

/// The soonest that a step can be through with three of its slices.
struct Dates {
  double first = 0;
  double batch = 0;  ///< the last of the first batch
  double last = 0;

  void wait_for(const Dates& other) {
    *this = {std::max(first, other.first), std::max(batch, other.batch),
             std::max(last, other.last)};
  }
  Dates after(double delay) const { return {first + delay, batch + delay, last + delay}; }
};

constexpr int nobody = -1;

class Pipeline {
 public:
  Pipeline(const Job& job, const TrafficCount& count, const Profile& costs)
      : schedule_(*job.schedule),
        kinds_(count.kinds()),
        path_costs_(kinds_.costs(costs)),
        reduce_rate_(costs.reduce_rate),
        slices_(job.slices),
        batch_(std::min(job.slices, slices_per_batch)),
        later_batches_((job.slices / batch_) - 1),
        queues_(schedule_.connections.size()) {
    const std::uint64_t shortest =
        schedule_.shape.block_size(job.size).count / job.slices / schedule_.chunks_per_block;
    chunk_bytes_ = static_cast<double>(shortest);
    std::int64_t steps = 0;
    for (const Rank rank : schedule_.programs.ids()) {
      const auto first_lane = static_cast<int>(lanes_.size());
      for (const Lane& lane : schedule_.programs[rank].lanes) {
        lanes_.push_back({&lane, rank, first_lane, steps});
        steps += std::max(lane.size() - 1, 0);
      }
    }
    if (count.has_waits()) past_.resize(steps);
  }

  double time() {
    for (int lane = 0; lane < std::ssize(lanes_); ++lane) {
      for (ready_.push_back(lane); !ready_.empty();) {
        const int next = ready_.back();
        ready_.pop_back();
        advance(next);
      }
    }
    double last = 0;
    double slowest_batch = 0;
    double quickest_batch = std::numeric_limits<double>::infinity();
    for (const LaneState& lane : lanes_) {
      last = std::max(last, lane.dates.last);
      slowest_batch = std::max(slowest_batch, lane.dates.batch);
      if (lane.sends || lane.busy > 0) quickest_batch = std::min(quickest_batch, lane.dates.batch);
    }
    // No lane starts a batch before the quickest is through with the one before, as in a ring.
    return std::max(last,
                    slowest_batch + (later_batches_ * std::min(quickest_batch, slowest_batch)));
  }

 private:
  struct LaneState {
    const Lane* steps;
    Rank rank;
    int first_lane;  ///< of its rank
    std::int64_t first_step;
    int index = 0;
    bool asleep = false;
    bool sends = false;
    int first_watcher = nobody;
    int next_watcher = nobody;
    double busy = 0;  ///< with one batch, in its steps so far
    Dates dates{};
  };
  struct Queue {
    int sent = 0;
    int used = 0;
    int sleeper = nobody;  ///< the receiver if it is empty, the sender if it is full
    std::array<Dates, schedule_slots> arrivals{};
  };

  void advance(int number) {
    LaneState& lane = lanes_[number];
    while (!lane.asleep && lane.index < lane.steps->size()) {
      const Step step = lane.steps->step(lane.index);
      lane.asleep = must_sleep(number, step);
      if (lane.asleep) return;
      perform(lane, step);
      ++lane.index;
      while (lane.first_watcher != nobody)
        wake(std::exchange(lane.first_watcher, lanes_[lane.first_watcher].next_watcher));
    }
  }

  bool must_sleep(int number, const Step& step) {
    for (const StepRef& wait : step.waits) {
      LaneState& other = lanes_[lanes_[number].first_lane + wait.lane.value];
      if (other.index > wait.index) continue;
      lanes_[number].next_watcher = std::exchange(other.first_watcher, number);
      return true;
    }
    if (step.receive.valid() && queues_[step.receive].used == queues_[step.receive].sent) {
      queues_[step.receive].sleeper = number;
      return true;
    }
    if (step.send.valid() && queues_[step.send].sent == queues_[step.send].used + schedule_slots) {
      queues_[step.send].sleeper = number;
      return true;
    }
    return false;
  }

  void wake(int number) {
    if (number == nobody) return;
    lanes_[number].asleep = false;
    ready_.push_back(number);
  }

  /// For one slice.
  double duration(Rank rank, const Step& step) const {
    const double bytes = chunk_bytes_ * chunk_count(step.payload());
    double time = 0;
    if (reduce_rate_ && !schedule_.is_switch(rank))
      time += bytes * (step.inputs() - 1) / reduce_rate_->bytes_per_second();
    if (!step.send.valid()) return time;
    const PathCosts& path = path_costs_[kinds_.of(step.send)];
    return time + path.per_message.count() + (bytes / path.narrowest.bytes_per_second());
  }

  Dates inputs_of(const LaneState& lane, const Step& step) {
    Dates inputs;
    for (const StepRef& wait : step.waits) {
      const LaneState& other = lanes_[lane.first_lane + wait.lane.value];
      inputs.wait_for(other.index == wait.index + 1 ? other.dates
                                                    : past_[other.first_step + wait.index]);
    }
    if (step.receive.valid()) {
      Queue& queue = queues_[step.receive];
      inputs.wait_for(queue.arrivals.at(queue.used++ % schedule_slots));
      wake(std::exchange(queue.sleeper, nobody));
    }
    return inputs;
  }

  void perform(LaneState& lane, const Step& step) {
    const Dates inputs = inputs_of(lane, step);
    const double each = duration(lane.rank, step);
    lane.busy += batch_ * each;
    Dates dates;
    dates.first = std::max(inputs.first, lane.dates.batch) + each;
    dates.batch = std::max(inputs.batch + each, dates.first + ((batch_ - 1) * each));
    dates.last = std::max(std::max(inputs.last, lane.dates.last) + each,
                          dates.batch + (later_batches_ * lane.busy));
    if (step.send.valid()) {
      const double latency = path_costs_[kinds_.of(step.send)].latency.count();
      lane.sends = true;
      const int refills = (slices_ - 1) / connection_slots;  // each waits for a message to arrive
      dates.last = std::max(dates.last, dates.first + (refills * (each + latency)));
      Queue& queue = queues_[step.send];
      queue.arrivals.at(queue.sent++ % schedule_slots) = dates.after(latency);
      wake(std::exchange(queue.sleeper, nobody));
    }
    if (lane.index > 0 && !past_.empty()) past_[lane.first_step + lane.index - 1] = lane.dates;
    lane.dates = dates;
  }

  const Schedule& schedule_;
  const PathKinds& kinds_;
  std::vector<PathCosts> path_costs_;
  std::optional<Bandwidth> reduce_rate_;
  int slices_;
  int batch_;
  int later_batches_;  // whole ones
  double chunk_bytes_ = 0;
  std::vector<LaneState> lanes_;
  IdVector<ConnectionId, Queue> queues_;
  std::vector<Dates> past_;  // of each lane's steps before its latest, if any step waits
  std::vector<int> ready_;
};

}  // namespace

Seconds pipeline_floor(const Job& job, const TrafficCount& count, const Profile& costs) {
  return costs.launch + Seconds(Pipeline(job, count, costs).time());
}

}  // namespace collsim
