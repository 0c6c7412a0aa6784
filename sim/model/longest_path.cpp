#include "sim/model/longest_path.hpp"

#include <array>
#include <deque>
#include <utility>

#include "algorithms/interpreter.hpp"
#include "sim/model/bottlenecks.hpp"
#include "sim/model/path_costs.hpp"
#include "sim/model/step_work.hpp"

namespace collsim {
namespace {

/// Takes each lane as far as it can go, in the interpreter's order, on a clock of its own.
class Walk {
 public:
  Walk(const Job& job, const Fabric& fabric, const Profile& profile)
      : schedule_(*job.schedule), profile_(profile), slices_(job.slices), work_(job, profile) {
    const PathKinds kinds(schedule_, fabric);
    const std::vector<PathCosts> costs = kinds.costs(profile);
    for (const ConnectionId id : schedule_.connections.ids()) {
      const PathCosts& own = costs[kinds.of(id)];
      queues_.add({own.per_message.count(), own.latency.count(), own.narrowest.bytes_per_second()});
    }
    for (const Rank rank : schedule_.programs.ids()) {
      for (const Lane& lane : schedule_.programs[rank].lanes) {
        if (lane.size() > 0) walkers_.push_back({&lane, rank});
      }
    }
  }

  std::optional<Simulation> run() {
    for (Walker& walker : walkers_) ready_.push_back(&walker);
    for (; !ready_.empty(); ready_.pop_front()) {
      if (!advance(*ready_.front())) return std::nullopt;
    }
    double last = 0;
    for (const Walker& walker : walkers_) {
      if (walker.slice < slices_) return std::nullopt;
      last = std::max(last, walker.clock);
    }
    return Simulation{Seconds(last) + profile_.launch, flows_};
  }

 private:
  struct Walker {
    const Lane* lane;
    Rank rank;
    int index = 0;
    int slice = 0;
    double clock = 0;
  };
  struct Queue {
    double per_message;
    double latency;
    double width;
    std::uint64_t sent = 0;
    std::uint64_t used = 0;
    Walker* sleeper = nullptr;  ///< the receiver if it is empty, the sender if it is full
    /// When each slot's message arrives or, once that is used, when the slot was freed.
    std::array<double, connection_slots> dates{};

    double& slot(std::uint64_t message) { return dates.at(message % connection_slots); }
  };

  /// False if it meets a wait.
  bool advance(Walker& walker) {
    while (walker.slice < slices_) {
      const Step step = walker.lane->step(walker.index);
      if (!step.waits.empty()) return false;
      const int batch_start = walker.slice - (walker.slice % slices_per_batch);
      const int batch_end = std::min(batch_start + slices_per_batch, slices_);
      for (; walker.slice < batch_end; ++walker.slice) {
        if (!perform(walker, step)) return true;
      }
      if (++walker.index < walker.lane->size()) {
        walker.slice = batch_start;
      } else {
        walker.index = 0;
      }
    }
    return true;
  }

  /// False if it must sleep.
  bool perform(Walker& walker, const Step& step) {
    Queue* in = step.receive.valid() ? &queues_[step.receive] : nullptr;
    Queue* out = step.send.valid() ? &queues_[step.send] : nullptr;
    const bool starved = in != nullptr && in->used == in->sent;
    if (starved || (out != nullptr && out->sent == out->used + connection_slots)) {
      (starved ? in : out)->sleeper = &walker;
      return false;
    }
    double clock = walker.clock;
    if (in != nullptr) clock = std::max(clock, in->slot(in->used));
    if (out != nullptr) clock = std::max(clock, out->slot(out->sent));
    if (const auto work = work_.computation(walker.rank, step, walker.slice))
      clock += (work->size / work->rate).count();
    if (out != nullptr) {
      clock += out->per_message;
      clock += static_cast<double>(work_.size(step, walker.slice).count) / out->width;
      out->slot(out->sent++) = clock + out->latency;
      wake(*out);
      ++flows_;
    }
    if (in != nullptr) {
      in->slot(in->used++) = clock;
      wake(*in);
    }
    walker.clock = clock;
    return true;
  }

  void wake(Queue& queue) {
    if (queue.sleeper != nullptr) ready_.push_back(std::exchange(queue.sleeper, nullptr));
  }

  const Schedule& schedule_;
  const Profile& profile_;
  int slices_;
  StepWork work_;
  IdVector<ConnectionId, Queue> queues_;
  std::vector<Walker> walkers_;
  std::deque<Walker*> ready_;
  std::uint64_t flows_ = 0;
};

/// Whether two flows could ever hold each other back, on a link or on a GPU.
bool may_share(const Schedule& schedule, const Fabric& fabric, const Profile& profile) {
  const auto has_lanes = [](const Program& program) { return program.lanes.size() > 1; };
  if ((profile.reduce_rate || profile.copy_rate) &&
      std::ranges::any_of(schedule.programs, has_lanes))
    return true;
  const Striping striping(fabric);
  if (striping.any()) return true;
  std::vector<Path> paths;
  paths.reserve(schedule.connections.size());
  for (const Connection& connection : schedule.connections) paths.push_back(connection.path);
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
  constexpr int long_lane = 4;
  return schedule.step_count() > std::ssize(schedule.connections) * long_lane;
}

std::optional<Simulation> longest_path(const Job& job, const Fabric& fabric,
                                       const Profile& profile) {
  if (may_share(*job.schedule, fabric, profile)) return std::nullopt;
  return Walk(job, fabric, profile).run();
}

}  // namespace collsim
