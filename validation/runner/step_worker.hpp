#pragma once

#include <vector>

#include "validation/backends/backend.hpp"
#include "validation/runner/buffers.hpp"

namespace collsim::real {

/// Queues the copies and reductions of steps on a rank's device, and lends the staging blocks in
/// which messages wait: pinned memory, or the device's if the back end can reach that.
class StepWorker {
 public:
  /// A block comes back when this goes, so it must be kept until queued work is done with it.
  struct GiveBack {
    StepWorker* worker;
    void operator()(std::byte* block) const { worker->spare_.push_back(block); }
  };
  using Staging = std::unique_ptr<std::byte, GiveBack>;

  struct Work {
    MemorySpans
        outgoing;         ///< where the back end can read the step's message, once the work is done
    Staging staging;      ///< in use by the work, and perhaps by `outgoing`
    bool queued = false;  ///< false if there was nothing for the device to do
  };

  StepWorker(const RankBuffers& buffers, Reach reach, std::size_t block_bytes);
  StepWorker(const StepWorker&) = delete;
  StepWorker& operator=(const StepWorker&) = delete;

  Staging take_staging();
  std::size_t block_bytes() const { return block_bytes_; }
  /// The most that was ever lent at once.
  std::size_t staging_bytes() const { return blocks_.size() * block_bytes_; }
  /// Whether the back end can use the rank's buffers themselves.
  bool reaches_buffers() const { return buffers_.device.is_host() || reach_.device_memory; }

  /// Where the step's message can be received with nothing more to do, if there is such a place.
  std::optional<MemorySpans> landing(const Step& step, int slice) const;
  /// `message` is what the step receives, if anything.
  Work perform(const Step& step, int slice, Staging message, int queue);

 private:
  bool reaches(const MemorySpans& spans) const {
    return reaches_buffers() && (reach_.scattered || spans.size() <= 1);
  }
  void copy(const MemorySpans& to, const MemorySpans& from, int queue, Work& work) const;
  void reduce(const MemorySpans& out, const MemorySpans& a, const MemorySpans& b, int queue,
              Work& work) const;

  const RankBuffers& buffers_;
  Reach reach_;
  std::size_t block_bytes_;
  std::vector<Memory> blocks_;
  std::vector<std::byte*> spare_;  // the last one used, which is still in the cache, goes out first
};

}  // namespace collsim::real
