#include "validation/runner/measure.hpp"

#include <algorithm>

#include "validation/runner/checker.hpp"
#include "validation/runner/executor.hpp"

namespace collsim::real {
namespace {

// How long the calls should take, where the user leaves their number open.
constexpr Seconds warmup_time{0.03};
constexpr Seconds batch_time{0.01};  // long beside the lag between ranks that leave a barrier
constexpr Seconds measuring_time{0.15};
constexpr int least_samples = 3;

int calls_in(Seconds total, Seconds each, int least) {
  return static_cast<int>(
      std::clamp(total / std::max(each, Seconds(1e-6)), static_cast<double>(least), 1e5));
}

class NativeExecutor final : public Executor {
 public:
  NativeExecutor(const RankBuffers& buffers, Backend& backend)
      : backend_(backend),
        call_{buffers.schedule.shape, buffers.reduction, buffers.binding.block_elements,
              buffers.whole(Buffer::input).data(), buffers.whole(Buffer::output).data()} {}
  void run() override { backend_.run_native(call_); }

 private:
  Backend& backend_;
  NativeCall call_;
};

/// All that a rank of the group needs for one point.
struct Rig {
  Rig(const Point& point, const JobSettings& settings, const Member& member, Backend& backend,
      Wires* wires)
      : buffers(point.routine->schedule, point.binding, member.rank, settings.reduction,
                member.device),
        worker(buffers, backend.reach(),
               point.routine->census.largest_step_bytes(point.binding, settings.reduction.type)),
        checker(buffers, member.team.pulse()) {
    Pulse& pulse = member.team.pulse();
    if (point.routine->is_native()) {
      executor = std::make_unique<NativeExecutor>(buffers, backend);
    } else if (wires != nullptr) {
      executor = make_streaming_executor(buffers, worker, *wires, pulse, settings.spin);
    } else {
      executor = make_lockstep_executor(buffers, worker, backend, pulse);
    }
  }

  RankBuffers buffers;
  StepWorker worker;
  Checker checker;
  std::unique_ptr<Executor> executor;
};

class Trial {
 public:
  Trial(const Point& point, const JobSettings& settings, const Member& member, Backend& backend)
      : team_(member.team),
        wires_(point.routine->is_native() ? nullptr : backend.open(point.routine->schedule)) {
    if (member.rank.valid())
      rig_ = std::make_unique<Rig>(point, settings, member, backend, wires_.get());
  }

  void prepare() {
    ++seed_;
    if (rig_) rig_->checker.prepare(seed_);
  }

  /// The slowest rank's time for a call. A `lead_in` call is not timed: it brings ranks into step.
  Seconds time(int calls, bool lead_in = false) {
    team_.barrier();
    if (lead_in) call(1);
    const auto start = Clock::now();
    call(calls);
    const std::chrono::nanoseconds own = Clock::now() - start;
    return Seconds(std::chrono::nanoseconds(largest_of(team_, rig_ ? own.count() : 0))) / calls;
  }

  void check(Measurement& measurement) {
    const Mistakes own = rig_ ? rig_->checker.check(seed_) : Mistakes{};
    const std::vector<std::string> all = team_.share(fmt::format("{} {}", own.count, own.first));
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      const std::uint64_t count = std::stoull(all[rank]);
      if (count > 0 && measurement.wrong == 0)
        measurement.first_wrong =
            fmt::format("on rank {},{}", rank, all[rank].substr(all[rank].find(' ')));
      measurement.wrong += count;
    }
  }

  /// Returns the most staging memory that a rank used.
  std::uint64_t close() {
    if (rig_) rig_->executor->close();
    return largest_of(team_, rig_ ? rig_->worker.staging_bytes() : 0);
  }

 private:
  void call(int calls) {
    if (!rig_) return;
    for (int i = 0; i < calls; ++i) {
      team_.pulse().check();
      team_.pulse().beat();
      rig_->executor->run();
    }
    rig_->buffers.device.wait(0);
  }

  Team& team_;
  std::unique_ptr<Wires> wires_;
  std::unique_ptr<Rig> rig_;
  std::uint64_t seed_ = 0;
};

}  // namespace

std::uint64_t largest_of(Team& team, std::uint64_t own) {
  std::uint64_t largest = 0;
  for (const std::string& number : team.share(std::to_string(own)))
    largest = std::max<std::uint64_t>(largest, std::stoull(number));
  return largest;
}

Measurement measure(const Point& point, bool is_collective, const JobSettings& settings,
                    const Member& member, Backend& backend) {
  member.team.pulse().begin(point.label());
  const Repeats& repeats = settings.repeats;
  Trial trial(point, settings, member, backend);
  Measurement result;
  trial.prepare();
  Seconds each = trial.time(1);
  if (is_collective) trial.check(result);
  // The first call is slow, so the warm-up's own length is judged twice.
  for (int pass = 0; pass < (repeats.warmup ? 1 : 2); ++pass) {
    const int calls =
        repeats.warmup.value_or(calls_in(warmup_time / 2, each, each < measuring_time ? 1 : 0));
    if (calls > 0) each = trial.time(calls);
  }

  result.batch = repeats.batch.value_or(calls_in(batch_time, each, 1));
  if (repeats.iterations && !repeats.batch)
    result.batch = std::clamp(*repeats.iterations / least_samples, 1, result.batch);
  result.iterations = repeats.iterations.value_or(
      result.batch * std::min(calls_in(measuring_time, each * result.batch, least_samples), 200));
  trial.prepare();
  for (int done = 0; done < result.iterations; done += result.batch)
    result.samples.push_back(
        trial.time(std::min(result.batch, result.iterations - done), result.batch > 1));
  std::ranges::sort(result.samples);

  if (!point.routine->census.keeps_input) {
    trial.prepare();
    trial.time(1);
  }
  if (is_collective) trial.check(result);
  result.staging_bytes = trial.close();
  return result;
}

}  // namespace collsim::real
