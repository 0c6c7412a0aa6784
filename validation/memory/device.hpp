// Where a rank's buffers live. nvcc reads this header, so it keeps to C++17.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/error.hpp"
#include "validation/memory/element.hpp"

namespace collsim::real {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Copies and reductions are queued, and each queue runs in order. They can touch the device's own
/// memory and pinned memory alike, and that memory must be left alone until they are done.
class Device {
 public:
  static constexpr int queues = 4;
  using Event = void*;

  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  /// The same for two ranks that share a GPU, and for no others. Empty for the host.
  virtual std::string identity() const { return {}; }
  /// If so, sockets can touch its memory, and work is done by the time it is queued.
  virtual bool is_host() const = 0;
  /// A RunError if there is not enough.
  virtual Memory allocate(std::size_t bytes) = 0;
  virtual Memory allocate_pinned(std::size_t bytes) = 0;

  virtual void copy(int queue, std::byte* to, const std::byte* from, std::size_t bytes) = 0;
  /// As reduce_on_host.
  virtual void reduce(int queue, Reduction reduction, std::byte* out, const std::byte* a,
                      const std::byte* b, std::size_t count) = 0;
  /// Marks the present end of the queue.
  virtual Event record(int queue) = 0;
  /// Once this is true, the event is spent.
  virtual bool reached(Event event) = 0;
  /// The queue's cudaStream_t, if it has one.
  virtual void* stream(int /*queue*/) { return nullptr; }

  void wait(int queue) {
    for (Event event = record(queue); !reached(event);) std::this_thread::yield();
  }
};

std::unique_ptr<Device> make_host_device();

/// This host has no GPU, or no driver that this build can use.
class NoGpuError : public InputError {
 public:
  using InputError::InputError;
};

/// Ranks take the GPUs of their host in turn, and share them if there are too few. An InputError if
/// there is none. Defined only where nvcc was found: see make_device.
std::unique_ptr<Device> make_cuda_device(int local_rank);

}  // namespace collsim::real
