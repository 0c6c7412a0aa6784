#include "sim/search/pipeline_model.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "algorithms/interpreter.hpp"

namespace collsim {
namespace {

/// The earliest times at which a step can finish its first slice, first batch and last slice.
struct FinishTimes {
  double first = 0;
  double batch = 0;  ///< the last slice of the first batch
  double last = 0;

  void wait_for(const FinishTimes& other) {
    *this = {std::max(first, other.first), std::max(batch, other.batch),
             std::max(last, other.last)};
  }
  FinishTimes after(double delay) const { return {first + delay, batch + delay, last + delay}; }
};

constexpr int no_lane = -1;

/// Propagates FinishTimes through a schedule's steps in dependency order.
class Pipeline {
 public:
  Pipeline(const Job& job, const TrafficCount& count, const Profile& costs)
      : schedule_(*job.schedule),
        kinds_(count.kinds()),
        path_costs_(kinds_.costs(costs)),
        reduce_rate_(costs.reduce_rate),
        slices_(job.slices),
        batch_(std::min(job.slices, batch_of(schedule_))),
        later_batches_((job.slices / batch_) - 1),
        queues_(schedule_.connections.size()) {
    const std::uint64_t min_chunk_bytes =
        schedule_.shape.block_size(job.size).count / job.slices / schedule_.chunks_per_block;
    chunk_bytes_ = static_cast<double>(min_chunk_bytes);
    std::int64_t steps = 0;
    for (const Rank rank : schedule_.programs.ids()) {
      const auto first_lane = static_cast<int>(lanes_.size());
      for (const Lane& lane : schedule_.programs[rank].lanes) {
        lanes_.push_back({&lane, rank, first_lane, steps});
        steps += std::max(lane.size() - 1, 0);
      }
    }
    if (count.has_waits()) earlier_finishes_.resize(steps);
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
      last = std::max(last, lane.finish.last);
      slowest_batch = std::max(slowest_batch, lane.finish.batch);
      if (lane.sends || lane.busy > 0) quickest_batch = std::min(quickest_batch, lane.finish.batch);
    }
    // No lane starts a batch before the quickest lane finishes the previous batch, as in a ring.
    return std::max(last,
                    slowest_batch + (later_batches_ * std::min(quickest_batch, slowest_batch)));
  }

 private:
  struct LaneState {
    const Lane* steps;
    Rank rank;
    int first_lane;  ///< the index of its rank's first lane
    std::int64_t first_step;
    int index = 0;
    bool blocked = false;
    bool sends = false;
    int first_waiter = no_lane;  ///< the head of a linked list of the lanes that wait for this one
    int next_waiter = no_lane;
    double busy = 0;  ///< the time that one batch has spent in the steps so far
    FinishTimes finish{};
  };
  struct Queue {
    int sent = 0;
    int consumed = 0;
    int blocked_lane = no_lane;  ///< the receiver if empty, the sender if full
    std::array<FinishTimes, schedule_slots> arrivals{};
  };

  void advance(int number) {
    LaneState& lane = lanes_[number];
    while (!lane.blocked && lane.index < lane.steps->size()) {
      const Step step = lane.steps->step(lane.index);
      lane.blocked = block_if_not_ready(number, step);
      if (lane.blocked) return;
      perform(lane, step);
      ++lane.index;
      while (lane.first_waiter != no_lane)
        wake(std::exchange(lane.first_waiter, lanes_[lane.first_waiter].next_waiter));
    }
  }

  /// If the step cannot start yet, registers the lane to be woken and returns true.
  bool block_if_not_ready(int number, const Step& step) {
    for (const StepRef& wait : step.waits) {
      LaneState& other = lanes_[lanes_[number].first_lane + wait.lane.value];
      if (other.index > wait.index) continue;
      lanes_[number].next_waiter = std::exchange(other.first_waiter, number);
      return true;
    }
    if (step.receive.valid() && queues_[step.receive].consumed == queues_[step.receive].sent) {
      queues_[step.receive].blocked_lane = number;
      return true;
    }
    if (step.send.valid() &&
        queues_[step.send].sent == queues_[step.send].consumed + schedule_slots) {
      queues_[step.send].blocked_lane = number;
      return true;
    }
    return false;
  }

  void wake(int number) {
    if (number == no_lane) return;
    lanes_[number].blocked = false;
    ready_.push_back(number);
  }

  /// The step's duration for one slice.
  double duration(Rank rank, const Step& step) const {
    const double bytes = chunk_bytes_ * schedule_.volume(rank, step.payload());
    double time = 0;
    if (reduce_rate_ && !schedule_.is_switch(rank))
      time += bytes * std::max(step.inputs() - 1, 0) / reduce_rate_->bytes_per_second();
    if (!step.send.valid()) return time;
    return time + path_costs_[kinds_.of(step.send)].holding(bytes);
  }

  /// From the end of a step that sends until its message arrives.
  double flight(Rank rank, const Step& step) const {
    const double bytes = chunk_bytes_ * schedule_.volume(rank, step.payload());
    const PathCosts& path = path_costs_[kinds_.of(step.send)];
    return path.latency.count() - (path.holding(bytes) - path.sending(bytes));
  }

  FinishTimes input_times(const LaneState& lane, const Step& step) {
    FinishTimes inputs;
    for (const StepRef& wait : step.waits) {
      const LaneState& other = lanes_[lane.first_lane + wait.lane.value];
      inputs.wait_for(other.index == wait.index + 1
                          ? other.finish
                          : earlier_finishes_[other.first_step + wait.index]);
    }
    if (step.receive.valid()) {
      Queue& queue = queues_[step.receive];
      inputs.wait_for(queue.arrivals.at(queue.consumed++ % schedule_slots));
      wake(std::exchange(queue.blocked_lane, no_lane));
    }
    return inputs;
  }

  void perform(LaneState& lane, const Step& step) {
    const FinishTimes inputs = input_times(lane, step);
    const double slice_time = duration(lane.rank, step);
    lane.busy += batch_ * slice_time;
    FinishTimes finish;
    finish.first = std::max(inputs.first, lane.finish.batch) + slice_time;
    finish.batch = std::max(inputs.batch + slice_time, finish.first + ((batch_ - 1) * slice_time));
    finish.last = std::max(std::max(inputs.last, lane.finish.last) + slice_time,
                           finish.batch + (later_batches_ * lane.busy));
    if (step.send.valid()) {
      const double latency = flight(lane.rank, step);
      lane.sends = true;
      const int refills = (slices_ - 1) / connection_slots;  // each waits for a message to arrive
      finish.last = std::max(finish.last, finish.first + (refills * (slice_time + latency)));
      Queue& queue = queues_[step.send];
      queue.arrivals.at(queue.sent++ % schedule_slots) = finish.after(latency);
      wake(std::exchange(queue.blocked_lane, no_lane));
    }
    if (lane.index > 0 && !earlier_finishes_.empty())
      earlier_finishes_[lane.first_step + lane.index - 1] = lane.finish;
    lane.finish = finish;
  }

  const Schedule& schedule_;
  const PathKinds& kinds_;
  std::vector<PathCosts> path_costs_;
  std::optional<Bandwidth> reduce_rate_;
  int slices_;
  int batch_;
  int later_batches_;  // full batches after the first
  double chunk_bytes_ = 0;
  std::vector<LaneState> lanes_;
  IdVector<ConnectionId, Queue> queues_;
  std::vector<FinishTimes>
      earlier_finishes_;  // of each lane's earlier steps; empty if no step waits
  std::vector<int> ready_;
};

}  // namespace

Seconds pipeline_lower_bound(const Job& job, const TrafficCount& count, const Profile& costs) {
  return job_costs(count.scale(), costs, job.size, job.slices)
      .total(Seconds(Pipeline(job, count, costs).time()));
}

}  // namespace collsim
