// The local work of a step: its copies and reductions, and the staging of its messages.
#pragma once

#include <vector>

#include "validation/backends/backend.hpp"
#include "validation/runner/buffers.hpp"

namespace collsim::real {

/// Queues the copies and reductions of steps on a rank's device. Also keeps the pool of staging
/// blocks in which messages wait: pinned memory, or device memory if the back end can use that.
class StepWorker {
 public:
  /// The deleter of a Staging. A Staging must be kept until queued work is done with its block.
  struct ReturnToPool {
    StepWorker* worker;
    void operator()(std::byte* block) const { worker->free_blocks_.push_back(block); }
  };
  using Staging = std::unique_ptr<std::byte, ReturnToPool>;

  struct Work {
    MemorySpans outgoing;  ///< the step's message, ready once the work is done
    Staging staging;       ///< in use by the work, and perhaps by `outgoing`
    bool queued = false;   ///< false if there was nothing for the device to do
  };

  StepWorker(const RankBuffers& buffers, MemoryAccess memory_access, std::size_t block_bytes);
  StepWorker(const StepWorker&) = delete;
  StepWorker& operator=(const StepWorker&) = delete;

  Staging take_staging();
  std::size_t block_bytes() const { return block_bytes_; }
  /// Returns the peak size of the staging pool.
  std::size_t staging_bytes() const { return blocks_.size() * block_bytes_; }
  /// True if the back end can use the rank's buffers directly, with no staging.
  bool backend_uses_buffers() const {
    return buffers_.device.is_host() || memory_access_.device_memory;
  }

  /// Returns the step's destination if its message can be received straight into it, with no copy
  /// or reduction. Otherwise returns nothing.
  std::optional<MemorySpans> direct_destination(const Step& step, int slice) const;
  /// Queues the step's work. `message` is what the step receives, if anything.
  Work perform(const Step& step, int slice, Staging message, int queue);

 private:
  bool backend_can_use(const MemorySpans& spans) const {
    return backend_uses_buffers() && (memory_access_.scatter_gather || spans.size() <= 1);
  }
  void copy(const MemorySpans& to, const MemorySpans& from, int queue, Work& work) const;
  void reduce(const MemorySpans& out, const MemorySpans& a, const MemorySpans& b, int queue,
              Work& work) const;

  const RankBuffers& buffers_;
  MemoryAccess memory_access_;
  std::size_t block_bytes_;
  std::vector<Memory> blocks_;
  // A stack, so that the block most likely to be cached is reused first.
  std::vector<std::byte*> free_blocks_;
};

}  // namespace collsim::real
