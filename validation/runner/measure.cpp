#include "validation/runner/measure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "validation/runner/checker.hpp"
#include "validation/runner/executor.hpp"

namespace collsim::real {
namespace {

constexpr Seconds batch_time{0.01};  // long beside the lag between ranks that leave a barrier
constexpr int min_samples = 3;

int calls_in(Seconds total, Seconds time_per_call, int minimum) {
  return static_cast<int>(std::clamp(total / std::max(time_per_call, Seconds(1e-6)),
                                     static_cast<double>(minimum), 1e5));
}

class NativeExecutor final : public Executor {
 public:
  NativeExecutor(const RankBuffers& buffers, Backend& backend)
      : backend_(backend),
        call_{buffers.schedule.shape,
              buffers.reduction,
              buffers.binding.block_elements,
              buffers.whole(Buffer::input).data(),
              buffers.whole(Buffer::output).data(),
              buffers.rank,
              buffers.binding} {}
  void run() override { backend_.run_native(call_); }

 private:
  Backend& backend_;
  NativeCall call_;
};

/// The memory and the executor that a rank of the group needs for one point.
struct PointResources {
  PointResources(const Point& point, const JobSettings& settings, const RankContext& context,
                 Backend& backend, Endpoints* endpoints)
      : buffers(point.routine->schedule, point.binding, context.rank, settings.reduction,
                context.device),
        worker(buffers, backend.memory_access(),
               point.routine->census.largest_step_bytes(point.binding, settings.reduction.type)),
        checker(buffers, context.team.heartbeat()) {
    Heartbeat& heartbeat = context.team.heartbeat();
    if (point.routine->is_native()) {
      executor = std::make_unique<NativeExecutor>(buffers, backend);
    } else if (endpoints != nullptr) {
      executor = make_streaming_executor(buffers, worker, *endpoints, heartbeat, settings.spin);
    } else {
      executor = make_lockstep_executor(buffers, worker, backend, heartbeat);
    }
  }

  RankBuffers buffers;
  StepWorker worker;
  Checker checker;
  std::unique_ptr<Executor> executor;
};

/// The collective operations that measure one point. A process outside the group takes part in the
/// barriers, but moves no data.
class PointBenchmark {
 public:
  PointBenchmark(const Point& point, const JobSettings& settings, const RankContext& context,
                 Backend& backend)
      : team_(context.team),
        endpoints_(point.routine->is_native() ? nullptr : backend.open(point.routine->schedule)) {
    if (context.rank.valid())
      resources_ =
          std::make_unique<PointResources>(point, settings, context, backend, endpoints_.get());
  }

  void fill_buffers() {
    ++seed_;
    if (resources_) resources_->checker.fill_buffers(seed_);
  }

  /// Returns the slowest rank's time per call. With `lead_in`, an untimed call first aligns the
  /// ranks.
  Seconds time(int calls, bool lead_in = false) {
    team_.barrier();
    if (lead_in) run_calls(1);
    const auto start = Clock::now();
    run_calls(calls);
    const std::chrono::nanoseconds own = Clock::now() - start;
    return Seconds(std::chrono::nanoseconds(max_over_ranks(team_, resources_ ? own.count() : 0))) /
           calls;
  }

  void check(Measurement& measurement) {
    const Mismatches own = resources_ ? resources_->checker.check(seed_) : Mismatches{};
    const std::vector<std::string> all =
        team_.allgather(fmt::format("{} {}", own.count, own.first));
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
    if (resources_) resources_->executor->close();
    return max_over_ranks(team_, resources_ ? resources_->worker.staging_bytes() : 0);
  }

 private:
  void run_calls(int calls) {
    if (!resources_) return;
    for (int i = 0; i < calls; ++i) {
      team_.heartbeat().throw_if_aborted();
      team_.heartbeat().beat();
      resources_->executor->run();
    }
    resources_->buffers.device.wait(0, team_.heartbeat());
  }

  Team& team_;
  std::unique_ptr<Endpoints> endpoints_;
  std::unique_ptr<PointResources> resources_;
  std::uint64_t seed_ = 0;
};

}  // namespace

std::uint64_t max_over_ranks(Team& team, std::uint64_t own) {
  std::uint64_t largest = 0;
  for (const std::string& number : team.allgather(std::to_string(own)))
    largest = std::max<std::uint64_t>(largest, std::stoull(number));
  return largest;
}

Measurement measure(const Point& point, bool is_collective, const JobSettings& settings,
                    const RankContext& context, Backend& backend) {
  context.team.heartbeat().begin_activity(point.label());
  const Repeats& repeats = settings.repeats;
  const Seconds warmup_time = repeats.duration / 5;
  PointBenchmark benchmark(point, settings, context, backend);
  Measurement result;
  benchmark.fill_buffers();
  Seconds time_per_call = benchmark.time(1);
  if (is_collective) benchmark.check(result);
  // The first call is slow, so the number of warm-up calls is estimated twice.
  for (int pass = 0; pass < (repeats.warmup ? 1 : 2); ++pass) {
    const int calls = repeats.warmup.value_or(
        calls_in(warmup_time / 2, time_per_call, time_per_call < repeats.duration ? 1 : 0));
    if (calls > 0) time_per_call = benchmark.time(calls);
  }

  result.batch = repeats.batch.value_or(calls_in(batch_time, time_per_call, 1));
  if (repeats.iterations && !repeats.batch)
    result.batch = std::clamp(*repeats.iterations / min_samples, 1, result.batch);
  result.iterations = repeats.iterations.value_or(
      result.batch *
      std::min(calls_in(repeats.duration, time_per_call * result.batch, min_samples), 200));
  benchmark.fill_buffers();
  for (int done = 0; done < result.iterations; done += result.batch)
    result.samples.push_back(
        benchmark.time(std::min(result.batch, result.iterations - done), result.batch > 1));
  std::ranges::sort(result.samples);

  if (!point.routine->census.keeps_input) {
    benchmark.fill_buffers();
    benchmark.time(1);
  }
  if (is_collective) benchmark.check(result);
  result.staging_bytes = benchmark.close();
  return result;
}

}  // namespace collsim::real
