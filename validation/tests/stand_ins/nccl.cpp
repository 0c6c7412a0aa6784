// A stand-in for NCCL. Each call is one task on a stream of the stand-in for CUDA.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <list>
#include <memory>
#include <thread>
#include <type_traits>
#include <utility>

#include "validation/tests/stand_ins/communicator.hpp"
#include "validation/tests/stand_ins/gpu.hpp"

namespace stand_in {
namespace {

struct OpenGroup {
  int depth = 0;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::vector<Message> messages;
};
OpenGroup group;
std::atomic<const char*> last_warning = "";

/// Calls `use` with a value of the type that is stored, and one of the type that is computed in.
template <class Use>
auto with_type(ncclDataType_t type, const Use& use) {
  switch (type) {
    case ncclInt32:
      return use(std::int32_t{}, std::int32_t{});
    case ncclInt64:
      return use(std::int64_t{}, std::int64_t{});
    case ncclFloat16:
      return use(__half{}, float{});
    case ncclBfloat16:
      return use(__nv_bfloat16{}, float{});
    case ncclFloat32:
      return use(float{}, float{});
    case ncclFloat64:
      return use(double{}, double{});
    default:
      return use(std::uint8_t{}, std::uint8_t{});
  }
}

std::size_t bytes_of(std::size_t count, ncclDataType_t type) {
  return count * with_type(type, [](auto stored, auto /*computed*/) { return sizeof stored; });
}

template <class Value>
Value combine(ncclRedOp_t op, Value a, Value b) {
  if (op == ncclMin) return std::min(a, b);
  if (op == ncclMax) return std::max(a, b);
  using Wrapping = std::conditional_t<std::is_integral_v<Value>, std::uint64_t, Value>;
  const auto x = static_cast<Wrapping>(a);
  const auto y = static_cast<Wrapping>(b);
  return static_cast<Value>(op == ncclSum ? x + y : x * y);
}

/// Reduces the blocks of `count` elements in `all` into `out`.
void reduce_blocks(std::span<const std::byte> all, std::byte* out, std::size_t count,
                   ncclDataType_t type, ncclRedOp_t op) {
  with_type(type, [&]<class Stored, class Computed>(Stored, Computed) {
    const auto* values = reinterpret_cast<const Stored*>(all.data());
    for (std::size_t i = 0; i < count; ++i) {
      auto total = static_cast<Computed>(values[i]);
      for (std::size_t at = i + count; at < all.size() / sizeof(Stored); at += count)
        total = combine(op, total, static_cast<Computed>(values[at]));
      reinterpret_cast<Stored*>(out)[i] = static_cast<Stored>(total);
    }
  });
}

/// Queues the messages as one kernel, which calls `then` as it ends.
ncclResult_t launch(
    ncclComm_t comm, cudaStream_t stream, std::vector<Message> messages,
    std::function<void()> then = [] {}) {
  // This fault takes away the order between NCCL's kernels and the program's.
  static cudaStream_t own_stream = nullptr;
  if (own_stream == nullptr && has_fault("nccl-own-stream"))
    cudaStreamCreateWithFlags(&own_stream, cudaStreamNonBlocking);
  Task kernel = [comm, messages = std::move(messages), then = std::move(then)]() mutable {
    if (comm->aborted) return true;
    if (has_fault("network")) {
      last_warning = "NET/stand-in: the link went down";
      comm->async_error = ncclRemoteError;
    }
    if (has_fault("nccl-hang") || !comm->progress(messages)) return false;
    then();
    return true;
  };
  return enqueue(own_stream == nullptr ? stream : own_stream, std::move(kernel)) == cudaSuccess
             ? ncclSuccess
             : ncclUnhandledCudaError;
}

Message message(bool sends, int peer, const void* buffer, std::size_t block, std::size_t bytes) {
  return {sends,
          peer,
          {resolve(static_cast<const std::byte*>(buffer) + (block * bytes), bytes), bytes}};
}

ncclResult_t add_to_group(const Message& added, ncclComm_t comm, cudaStream_t stream) {
  if (added.peer < 0 || added.peer >= comm->ranks) return ncclInvalidArgument;
  ncclGroupStart();
  group.comm = comm;
  group.stream = stream;
  if (!added.bytes.empty()) group.messages.push_back(added);
  return ncclGroupEnd();
}

/// Sends each rank, or only `root` if it is not negative, the block of `input` that `block_for`
/// names. Those ranks reduce what they get into `output`.
ncclResult_t reduce_to(int root, const std::function<int(int peer)>& block_for, const void* input,
                       void* output, std::size_t count, ncclDataType_t type, ncclRedOp_t op,
                       ncclComm_t comm, cudaStream_t stream) {
  const std::size_t bytes = bytes_of(count, type);
  std::vector<Message> messages;
  for (int peer = 0; peer < comm->ranks; ++peer) {
    if (root < 0 || peer == root)
      messages.push_back(message(true, peer, input, block_for(peer), bytes));
  }
  if (root >= 0 && root != comm->rank) return launch(comm, stream, std::move(messages));
  const auto all = std::make_shared<std::vector<std::byte>>(bytes * comm->ranks);
  for (int peer = 0; peer < comm->ranks; ++peer)
    messages.push_back({false, peer, std::span(*all).subspan(peer * bytes, bytes)});
  return launch(comm, stream, std::move(messages),
                [=, out = resolve(output, bytes)] { reduce_blocks(*all, out, count, type, op); });
}

int first_block(int /*peer*/) {
  return 0;
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

ncclResult_t ncclGetVersion(int* version) {
  *version = variable("STAND_IN_NCCL_VERSION", 22'803);
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclRemoteError) return "remote error";
  return result == ncclInvalidUsage ? "invalid usage" : "other error";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return last_warning;
}

// The id is the path of the shared memory. It follows a zero byte, as real ids are not text.
ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const int file = memfd_create("nccl", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, sizeof(SharedState)) != 0) return ncclSystemError;
  *id = {};
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
  path.copy(&id->internal[1], path.size());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  if (rank < 0 || rank >= ranks || ranks > most_ranks) return ncclInvalidArgument;
  const int file = open(&id.internal[1], O_RDWR | O_CLOEXEC);
  if (file < 0) return ncclSystemError;
  void* memory = mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return ncclSystemError;
  auto& shared = *static_cast<SharedState*>(memory);
  int device = 0;
  cudaGetDevice(&device);
  const char* host = std::getenv("NCCL_HOSTID");
  shared.devices.at(rank) =
      std::hash<std::string>()(std::to_string(device) + " " + (host == nullptr ? "" : host));
  for (++shared.joined; shared.joined < ranks;) std::this_thread::yield();
  if (std::ranges::count(shared.devices, shared.devices.at(rank)) > 1) {
    last_warning = "two ranks of one host have the same GPU";
    return ncclInvalidUsage;
  }
  static std::list<ncclComm> communicators;  // kept, since queued kernels refer to them
  *comm = &communicators.emplace_back(shared, ranks, rank);
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  *error = comm->async_error;
  return ncclSuccess;
}

// NCCL waits here for its kernels, which never end if they are stuck and not aborted.
ncclResult_t ncclCommDestroy(ncclComm_t /*comm*/) {
  while (group.stream != nullptr && cudaStreamQuery(group.stream) == cudaErrorNotReady)
    std::this_thread::yield();
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  comm->aborted = true;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++group.depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (group.depth == 0) return ncclInvalidUsage;
  if (--group.depth > 0 || group.messages.empty()) return ncclSuccess;
  return launch(group.comm, group.stream, std::exchange(group.messages, {}));
}

ncclResult_t ncclSend(const void* input, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add_to_group(message(true, peer, input, 0, bytes_of(count, type)), comm, stream);
}

ncclResult_t ncclRecv(void* output, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add_to_group(message(false, peer, output, 0, bytes_of(count, type)), comm, stream);
}

ncclResult_t ncclAllReduce(const void* input, void* output, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return reduce_to(-1, first_block, input, output, count, type, op, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* input, void* output, std::size_t count,
                               ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return reduce_to(-1, std::identity(), input, output, count, type, op, comm, stream);
}

ncclResult_t ncclReduce(const void* input, void* output, std::size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  if (root < 0 || root >= comm->ranks) return ncclInvalidArgument;
  return reduce_to(root, first_block, input, output, count, type, op, comm, stream);
}

ncclResult_t ncclAllGather(const void* input, void* output, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  std::vector<Message> messages;
  for (int peer = 0; peer < comm->ranks; ++peer) {
    messages.push_back(message(true, peer, input, 0, bytes_of(count, type)));
    messages.push_back(message(false, peer, output, peer, bytes_of(count, type)));
  }
  return launch(comm, stream, std::move(messages));
}

ncclResult_t ncclBroadcast(const void* input, void* output, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  if (root < 0 || root >= comm->ranks) return ncclInvalidArgument;
  std::vector<Message> messages{message(false, root, output, 0, bytes_of(count, type))};
  for (int peer = 0; peer < comm->ranks && comm->rank == root; ++peer)
    messages.push_back(message(true, peer, input, 0, bytes_of(count, type)));
  return launch(comm, stream, std::move(messages));
}
