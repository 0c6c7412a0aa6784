// A rank's progress and abort flag, and the errors that end a rank because of another.
// The limits on silence and on lack of progress are in team.cpp, as fractions of --timeout.
#pragma once

#include <fmt/format.h>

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

/// State that two threads of a rank share. The worker thread records its progress here. Team's
/// monitor thread sends that in heartbeats, and aborts the worker if the job fails.
class Heartbeat {
 public:
  void begin_activity(std::string activity) {
    const std::scoped_lock lock(mutex_);
    activity_ = std::move(activity);
    step_ = StepRef{};
    beat();
  }
  void begin_step(StepRef step) {
    step_.store(step, std::memory_order_relaxed);
    beat();
  }
  /// Records that the worker has made progress.
  void beat() { beats_.store(beats() + 1, std::memory_order_relaxed); }
  /// Throws JobAborted once the job has failed.
  void throw_if_aborted() const {
    if (aborted()) throw JobAborted("{}", abort_reason());
  }

  std::uint64_t beats() const { return beats_.load(std::memory_order_relaxed); }
  /// Describes what the worker is doing, such as "ring at 4MiB, lane 0, step 3".
  std::string position() const {
    const std::scoped_lock lock(mutex_);
    const StepRef step = step_;
    if (!step.lane.valid()) return activity_;
    return fmt::format("{}, lane {}, step {}", activity_, step.lane.value, step.index);
  }
  void abort(std::string reason) {
    const std::scoped_lock lock(mutex_);
    abort_reason_ = std::move(reason);
    aborted_ = true;
  }
  bool aborted() const { return aborted_; }
  std::string abort_reason() const {
    const std::scoped_lock lock(mutex_);
    return abort_reason_;
  }

 private:
  mutable std::mutex mutex_;
  std::string activity_ = "the start";
  std::string abort_reason_;
  alignas(sizeof(StepRef)) std::atomic<StepRef> step_{StepRef{}};
  std::atomic<std::uint64_t> beats_{0};
  std::atomic<bool> aborted_{false};
};

}  // namespace collsim::real
