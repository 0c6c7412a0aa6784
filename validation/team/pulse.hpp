#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "algorithms/schedule.hpp"
#include "base/error.hpp"

namespace collsim::real {

/// A peer's data stopped coming. The cause lies elsewhere, and rank 0 will soon name it.
class PeerLost : public RunError {
 public:
  using RunError::RunError;
};

/// The job had already failed, perhaps on another rank. The message starts with the reason.
class JobAborted : public RunError {
 public:
  using RunError::RunError;
};

/// Joins a rank's working thread, which says how far it has come, to the thread that watches the
/// job, which says when to give up.
class Pulse {
 public:
  void begin(std::string activity) {
    const std::scoped_lock lock(mutex_);
    activity_ = std::move(activity);
    step_ = StepRef{};
    beat();
  }
  void reach(StepRef step) {
    step_.store(step, std::memory_order_relaxed);
    beat();
  }
  void beat() { beats_.store(beats() + 1, std::memory_order_relaxed); }
  /// A RunError once the job has failed.
  void check() const {
    if (stopped()) throw JobAborted("{}", verdict());
  }

  std::uint64_t beats() const { return beats_.load(std::memory_order_relaxed); }
  /// "ring at 4MiB, lane 0, step 3"
  std::string position() const {
    const std::scoped_lock lock(mutex_);
    const StepRef step = step_;
    if (!step.lane.valid()) return activity_;
    return fmt::format("{}, lane {}, step {}", activity_, step.lane.value, step.index);
  }
  void stop(std::string verdict) {
    const std::scoped_lock lock(mutex_);
    verdict_ = std::move(verdict);
    stopped_ = true;
  }
  bool stopped() const { return stopped_; }
  std::string verdict() const {
    const std::scoped_lock lock(mutex_);
    return verdict_;
  }

 private:
  mutable std::mutex mutex_;
  std::string activity_ = "the start";
  std::string verdict_;
  alignas(sizeof(StepRef)) std::atomic<StepRef> step_{StepRef{}};
  std::atomic<std::uint64_t> beats_{0};
  std::atomic<bool> stopped_{false};
};

}  // namespace collsim::real
