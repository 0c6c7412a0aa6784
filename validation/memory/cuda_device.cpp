// The cuda device: buffers on a GPU, with a CUDA stream for each queue.
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <vector>

#include "base/error.hpp"
#include "validation/memory/cuda_kernels.hpp"
#include "validation/memory/device.hpp"

namespace collsim::real {
namespace {

void check_cuda(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess)
    throw RunError("CUDA cannot {}: {}", action, cudaGetErrorString(status));
}

int count_cuda_devices() {
  int count = 0;  // left unwritten where there is no driver
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  const std::string message =
      fmt::format("no usable GPU was found (CUDA says: {}); check nvidia-smi, or use --device cpu",
                  cudaGetErrorString(status));
  if (status == cudaSuccess || status == cudaErrorNoDevice ||
      status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary)
    throw NoGpuError("{}", message);
  throw InputError("{}", message);
}

class CudaDevice : public Device {
 public:
  explicit CudaDevice(int local_rank) : gpu_(local_rank % count_cuda_devices()) {
    check_cuda(cudaSetDevice(gpu_), "select a GPU");
    for (cudaStream_t& stream : streams_)
      check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  }
  ~CudaDevice() override {
    for (cudaEvent_t event : spare_events_) cudaEventDestroy(event);
    for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
  }

  std::string name() const override { return properties().name; }
  std::string identity() const override {
    const cudaUUID_t uuid = properties().uuid;
    return {std::begin(uuid.bytes), std::end(uuid.bytes)};
  }
  bool is_host() const override { return false; }

  Memory allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)),
               fmt::format("allocate {} bytes", bytes));
    return {static_cast<std::byte*>(memory), [this](std::byte* block) {
              if (may_free()) cudaFree(block);
            }};
  }
  Memory allocate_pinned(std::size_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaHostAlloc(&memory, std::max<std::size_t>(bytes, 1), cudaHostAllocMapped),
               fmt::format("pin {} bytes", bytes));
    return {static_cast<std::byte*>(memory), [this](std::byte* block) {
              if (may_free()) cudaFreeHost(block);
            }};
  }

  void copy(int queue, std::byte* to, const std::byte* from, std::size_t bytes) override {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, streams_.at(queue)), "copy");
  }
  void reduce(int queue, Reduction reduction, std::byte* out, const std::byte* a,
              const std::byte* b, std::size_t count) override {
    check_cuda(launch_reduce(streams_.at(queue), reduction, out, a, b, count), "start a reduction");
  }

  Event record(int queue) override {
    cudaEvent_t event = nullptr;
    if (spare_events_.empty()) {
      check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    } else {
      event = spare_events_.back();
      spare_events_.pop_back();
    }
    check_cuda(cudaEventRecord(event, streams_.at(queue)), "record an event");
    return event;
  }
  bool reached(Event event) override {
    const cudaError_t status = cudaEventQuery(static_cast<cudaEvent_t>(event));
    if (status == cudaErrorNotReady) return false;
    check_cuda(status, "finish its work");
    spare_events_.push_back(static_cast<cudaEvent_t>(event));
    return true;
  }
  void* stream(int queue) override { return streams_.at(queue); }

 private:
  /// Freeing memory waits for all queued work. After a failure that work may never end, and the
  /// failure would never be reported, so the memory is left for the end of the process.
  bool may_free() const {
    return std::uncaught_exceptions() == 0 ||
           std::ranges::all_of(streams_, [](cudaStream_t stream) {
             return cudaStreamQuery(stream) == cudaSuccess;
           });
  }

  cudaDeviceProp properties() const {
    cudaDeviceProp result{};
    check_cuda(cudaGetDeviceProperties(&result, gpu_), "describe the GPU");
    return result;
  }

  int gpu_;
  std::array<cudaStream_t, queues> streams_{};
  std::vector<cudaEvent_t> spare_events_;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int local_rank) {
  return std::make_unique<CudaDevice>(local_rank);
}

}  // namespace collsim::real
