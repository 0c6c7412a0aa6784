#include "sim/model/longest_path.hpp"

#include <array>
#include <deque>
#include <utility>

#include "algorithms/interpreter.hpp"
#include "sim/model/bottlenecks.hpp"
#include "sim/model/job_costs.hpp"
#include "sim/model/path_costs.hpp"
#include "sim/model/step_work.hpp"

namespace collsim {
namespace {

/// Advances each lane as far as it can go, in the interpreter's order, with a clock for each lane.
class LongestPathSolver {
 public:
  LongestPathSolver(const Job& job, const Fabric& fabric, const Profile& profile)
      : schedule_(*job.schedule), slices_(job.slices), work_(job, profile) {
    const PathKinds kinds(schedule_, fabric);
    costs_ = kinds.costs(profile);
    job_costs_ = job_costs(job_scale(schedule_, kinds), profile, job.size, job.full_slices());
    for (const ConnectionId id : schedule_.connections.ids()) queues_.add({&costs_[kinds.of(id)]});
    for (const Rank rank : schedule_.programs.ids()) {
      const auto& lanes = schedule_.programs[rank].lanes;
      for (const LaneId id : lanes.ids()) {
        if (lanes[id].size() > 0) cursors_.push_back({&lanes[id], rank, id});
      }
    }
  }

  std::optional<Simulation> run() {
    for (LaneCursor& cursor : cursors_) ready_.push_back(&cursor);
    for (; !ready_.empty(); ready_.pop_front()) {
      if (!advance(*ready_.front())) return std::nullopt;
    }
    double last = 0;
    for (const LaneCursor& cursor : cursors_) {
      if (cursor.slice < slices_) return std::nullopt;
      last = std::max(last, cursor.clock);
    }
    return Simulation{job_costs_.total(Seconds(last)), flows_};
  }

 private:
  struct LaneCursor {
    const Lane* lane;
    Rank rank;
    LaneId id;
    int index = 0;
    int slice = 0;
    double clock = 0;
  };
  /// The FIFO of one connection. Times are in seconds.
  struct Queue {
    const PathCosts* costs;
    std::uint64_t sent = 0;
    std::uint64_t consumed = 0;
    LaneCursor* blocked_lane = nullptr;  ///< the receiver if empty, the sender if full
    /// For each slot, when its message arrives or, once that is consumed, when the slot was freed.
    std::array<double, connection_slots> slot_times{};

    double& slot(std::uint64_t message) { return slot_times.at(message % connection_slots); }
  };

  /// Runs the lane until it blocks or ends. Returns false at a step that waits for another lane,
  /// which this shortcut cannot handle.
  bool advance(LaneCursor& cursor) {
    while (cursor.slice < slices_) {
      const Step step = cursor.lane->step(cursor.index);
      if (!step.waits.empty()) return false;
      const int batch_start = cursor.slice - (cursor.slice % batch_of(schedule_));
      const int batch_end = std::min(batch_start + batch_of(schedule_), slices_);
      for (; cursor.slice < batch_end; ++cursor.slice) {
        if (!perform(cursor, step)) return true;
      }
      if (++cursor.index < cursor.lane->size()) {
        cursor.slice = batch_start;
      } else {
        cursor.index = 0;
      }
    }
    return true;
  }

  /// Performs one slice of a step. Returns false if the lane blocks on an empty or a full queue.
  bool perform(LaneCursor& cursor, const Step& step) {
    Queue* in = step.receive.valid() ? &queues_[step.receive] : nullptr;
    Queue* out = step.send.valid() ? &queues_[step.send] : nullptr;
    const bool input_empty = in != nullptr && in->consumed == in->sent;
    if (input_empty || (out != nullptr && out->sent == out->consumed + connection_slots)) {
      (input_empty ? in : out)->blocked_lane = &cursor;
      return false;
    }
    double clock = cursor.clock;
    if (in != nullptr) clock = std::max(clock, in->slot(in->consumed));
    if (out != nullptr) clock = std::max(clock, out->slot(out->sent));
    if (const auto work = work_.computation(cursor.rank, step, cursor.slice))
      clock += (work->size / work->rate).count();
    if (out != nullptr) {
      const auto bytes = static_cast<double>(work_.size(cursor.rank, step, cursor.slice).count);
      out->slot(out->sent++) = clock + out->costs->sending(bytes) + out->costs->latency.count();
      clock += out->costs->holding(bytes);
      wake(*out);
      ++flows_;
    } else {
      clock +=
          work_.receive_time(cursor.rank, {cursor.id, cursor.index}, step, cursor.slice).count();
    }
    if (in != nullptr) {
      in->slot(in->consumed++) = clock;
      wake(*in);
    }
    cursor.clock = clock;
    return true;
  }

  void wake(Queue& queue) {
    if (queue.blocked_lane != nullptr) ready_.push_back(std::exchange(queue.blocked_lane, nullptr));
  }

  const Schedule& schedule_;
  JobCosts job_costs_;
  std::vector<PathCosts> costs_;  // by path kind
  int slices_;
  StepWork work_;
  IdVector<ConnectionId, Queue> queues_;
  std::vector<LaneCursor> cursors_;
  std::deque<LaneCursor*> ready_;
  std::uint64_t flows_ = 0;
};

/// True if two flows could ever contend for a link or a GPU.
bool may_contend(const Schedule& schedule, const Fabric& fabric, const Profile& profile) {
  const auto has_several_lanes = [](const Program& program) { return program.lanes.size() > 1; };
  if ((profile.reduce_rate || profile.copy_rate) &&
      std::ranges::any_of(schedule.programs, has_several_lanes))
    return true;
  const Striping striping(fabric);
  if (striping.may_split()) return true;
  std::vector<Path> paths;
  paths.reserve(schedule.connections.size());
  for (const Connection& connection : schedule.connections)
    paths.push_back(std::move(striping.stripes(connection.path).front().path));
  IdVector<LinkId, bool> used(fabric.links().size(), false);
  for (const Path& path :
       possible_bottlenecks(std::move(paths), usable_bandwidths(fabric, striping, profile))) {
    for (const LinkId link : path) {
      if (used[link]) return true;
      used[link] = true;
    }
  }
  return false;
}

}  // namespace

bool has_long_lanes(const Schedule& schedule) {
  constexpr int min_steps_per_connection = 4;
  return schedule.step_count() > std::ssize(schedule.connections) * min_steps_per_connection;
}

std::optional<Simulation> longest_path(const Job& job, const Fabric& fabric,
                                       const Profile& profile) {
  if (may_contend(*job.schedule, fabric, profile)) return std::nullopt;
  return LongestPathSolver(job, fabric, profile).run();
}

}  // namespace collsim
