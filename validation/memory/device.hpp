// The device that holds and reduces a rank's buffers: the host or a GPU.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/error.hpp"
#include "validation/memory/element.hpp"
#include "validation/team/heartbeat.hpp"

namespace collsim::real {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Copies and reductions are queued, and each queue runs in order. They may use the device's memory
/// or pinned memory, which the caller must not touch until they are done.
class Device {
 public:
  static constexpr int queues = 4;
  using Event = void*;

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  /// Returns an id that two ranks have in common only if they share a GPU. Empty for the host.
  virtual std::string identity() const { return {}; }
  /// True for the host, where sockets can use the memory, and queued work is done at once.
  virtual bool is_host() const = 0;
  /// Throws a RunError if there is not enough memory.
  virtual Memory allocate(std::size_t bytes) = 0;
  virtual Memory allocate_pinned(std::size_t bytes) = 0;

  virtual void copy(int queue, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  /// Queues the operation that reduce_on_host describes.
  virtual void reduce(int queue, Reduction reduction, std::byte* out, const std::byte* a,
                      const std::byte* b, std::size_t count) = 0;
  /// Returns an event that is reached when all work now in the queue is done.
  virtual Event record(int queue) = 0;
  /// True if the event has been reached. The event must not be used after that.
  virtual bool reached(Event event) = 0;
  /// Returns the queue's cudaStream_t, or null if it has none.
  virtual void* stream(int /*queue*/) { return nullptr; }

  /// Waits for the work in the queue. Throws JobAborted if the job fails first.
  void wait(int queue, const Heartbeat& heartbeat) {
    for (Event event = record(queue); !reached(event); std::this_thread::yield())
      heartbeat.throw_if_aborted();
  }
};

std::unique_ptr<Device> make_host_device();

/// This host has no GPU, or no driver that this build can use.
class NoGpuError : public InputError {
 public:
  using InputError::InputError;
};

/// Ranks take the GPUs of their host round-robin, and share them if there are too few. Throws an
/// InputError if no GPU is usable. Defined only if nvcc was found: call make_device instead.
std::unique_ptr<Device> make_cuda_device(int local_rank);

}  // namespace collsim::real
