// A stand-in for the CUDA runtime, for one thread in each process.
//
// Streams have no threads. Their work is done inside the program's calls, on a stream picked at
// random: now and then as work is queued, and otherwise only when the program polls or blocks. So
// work that is not waited for is reliably late, and streams overtake each other.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <random>
#include <string>
#include <thread>

#include "validation/tests/stand_ins/gpu.hpp"

struct CUstream_st {
  std::deque<stand_in::Task> tasks;
};

struct CUevent_st {
  int pending_records = 0;
};

namespace stand_in {
namespace {

constexpr std::size_t launch_queue_depth = 1024;

struct Allocation {
  std::size_t bytes;
  std::size_t mapped_bytes;
  /// The host faults if it touches device memory, whose data lies this far beyond its address.
  std::size_t data_offset;
};

struct Gpu {
  int index = 0;
  cudaError_t error = cudaSuccess;  // sticky, as the errors of a GPU's work are
  std::list<CUstream_st> streams;
  std::list<CUevent_st> events;
  std::map<const std::byte*, Allocation> allocations;
  std::minstd_rand random;
};

Gpu& gpu() {
  static Gpu only;
  return only;
}

bool one_in(unsigned chances) {
  return gpu().random() % chances == 0;
}

/// Lets one of the streams do up to three tasks.
void advance() {
  if (gpu().error != cudaSuccess || gpu().streams.empty()) return;
  auto& tasks = std::next(gpu().streams.begin(), gpu().random() % gpu().streams.size())->tasks;
  for (auto left = 1 + (gpu().random() % 3); left > 0 && !tasks.empty(); --left) {
    if (!tasks.front()()) return;
    tasks.pop_front();
  }
}

Task delay() {
  using Clock = std::chrono::steady_clock;
  return [end = Clock::time_point::max()]() mutable {
    end = std::min(end, Clock::now() + std::chrono::milliseconds(2));
    return Clock::now() >= end;
  };
}

cudaError_t block_until(const std::function<bool()>& done) {
  for (; gpu().error == cudaSuccess && !done(); std::this_thread::yield()) advance();
  return gpu().error;
}

cudaError_t query(bool done) {
  if (gpu().error != cudaSuccess) return gpu().error;
  if (done) return cudaSuccess;
  advance();
  return cudaErrorNotReady;
}

cudaError_t allocate(void** memory, std::size_t bytes, bool on_device) {
  if (on_device && bytes > std::size_t{1} << 20U && has_fault("full"))
    return cudaErrorMemoryAllocation;
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t whole_pages = (bytes + page - 1) / page * page;
  const std::size_t offset = on_device ? whole_pages : 0;
  const Allocation allocation{bytes, offset + whole_pages + page, offset};
  *memory = mmap(nullptr, allocation.mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*memory == MAP_FAILED) return cudaErrorMemoryAllocation;
  auto* start = static_cast<std::byte*>(*memory);
  mprotect(start + offset, whole_pages, PROT_READ | PROT_WRITE);
  gpu().allocations[start] = allocation;
  return gpu().error;
}

/// Waits for all streams first, as CUDA does.
cudaError_t release(void* memory) {
  const cudaError_t status = block_until([] {
    return std::ranges::all_of(gpu().streams,
                               [](const CUstream_st& stream) { return stream.tasks.empty(); });
  });
  const auto entry = gpu().allocations.extract(static_cast<std::byte*>(memory));
  if (entry.empty()) return cudaErrorInvalidValue;
  munmap(memory, entry.mapped().mapped_bytes);
  return status;
}

}  // namespace

int variable(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoi(text);
}

bool has_fault(std::string_view name) {
  const char* fault = std::getenv("STAND_IN_FAULT");
  return fault != nullptr && fault == name &&
         variable("STAND_IN_FAULTY_GPU", gpu().index) == gpu().index;
}

cudaError_t enqueue(cudaStream_t stream, Task task) {
  if (block_until([&] { return stream->tasks.size() < launch_queue_depth; }) != cudaSuccess)
    return gpu().error;
  if (has_fault("slow")) stream->tasks.push_back(delay());
  stream->tasks.push_back(std::move(task));
  if (one_in(3)) advance();
  return cudaSuccess;
}

std::byte* resolve(const void* address, std::size_t bytes) {
  const auto* start = static_cast<const std::byte*>(address);
  if (const auto after = gpu().allocations.upper_bound(start); after != gpu().allocations.begin()) {
    const auto& [base, allocation] = *std::prev(after);
    if (std::less_equal<>()(start + bytes, base + allocation.bytes))
      return const_cast<std::byte*>(start) + allocation.data_offset;
  }
  gpu().error = cudaErrorIllegalAddress;
  return nullptr;
}

}  // namespace stand_in

using namespace stand_in;

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorNoDevice:
      return "no device";
    case cudaErrorIllegalAddress:
      return "illegal address";
    default:
      return "invalid call";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = variable("STAND_IN_GPUS", 8);
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= variable("STAND_IN_GPUS", 8)) return cudaErrorInvalidDevice;
  gpu().index = device;
  gpu().random.seed(device + 1);
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = gpu().index;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"a stand-in, not a GPU", {}};
  properties->uuid.bytes[15] = static_cast<char>(device);  // after zeros, which end a C string
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return allocate(memory, bytes, true);
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return allocate(memory, bytes, false);
}

cudaError_t cudaFree(void* memory) {
  return release(memory);
}

cudaError_t cudaFreeHost(void* memory) {
  return release(memory);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return enqueue(stream, [to = resolve(to, bytes), from = resolve(from, bytes), bytes] {
    if (has_fault("illegal-address")) gpu().error = cudaErrorIllegalAddress;
    if (has_fault("hang")) return false;
    std::memcpy(to, from, bytes);
    return true;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = &gpu().streams.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return query(stream->tasks.empty());
}

// Queued work outlives a stream or an event, so both are kept until the process ends.
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) {
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) {
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = &gpu().events.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  // These faults take the waits out of the program: on every stream, or on all but the first.
  if (has_fault("no-waits") || (has_fault("one-stream-waits") && stream != &gpu().streams.front()))
    return cudaSuccess;
  ++event->pending_records;
  return enqueue(stream, [event] {
    --event->pending_records;
    return true;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return query(event->pending_records == 0);
}
