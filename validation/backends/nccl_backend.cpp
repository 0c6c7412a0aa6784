// The nccl back end: schedules run in rounds of ncclSend and ncclRecv, on GPU memory.
#include <dlfcn.h>
#include <fmt/format.h>
#include <nccl.h>

#include <algorithm>
#include <array>
#include <exception>

#include "validation/backends/backend.hpp"

namespace collsim::real {
namespace {

/// NCCL is over 200 MB, so it is loaded only when it is asked for. It is never unloaded.
void* nccl_library() {
  void* library = dlopen("libnccl.so.2", RTLD_NOW);
  if (library == nullptr)
    throw InputError("cannot load NCCL ({}); install it, or add its folder to LD_LIBRARY_PATH",
                     dlerror());
  return library;
}

void* find_in_nccl(const char* name) {
  void* function = dlsym(nccl_library(), name);
  if (function == nullptr) throw InputError("this NCCL has no {}; use 2.7 or later", name);
  return function;
}

#define COLLSIM_NCCL(name) reinterpret_cast<decltype(&(name))>(find_in_nccl(#name))

struct Nccl {
  decltype(&ncclGetVersion) version = COLLSIM_NCCL(ncclGetVersion);
  decltype(&ncclGetErrorString) error_text = COLLSIM_NCCL(ncclGetErrorString);
  decltype(&ncclGetUniqueId) unique_id = COLLSIM_NCCL(ncclGetUniqueId);
  decltype(&ncclCommInitRank) init_rank = COLLSIM_NCCL(ncclCommInitRank);
  decltype(&ncclCommDestroy) destroy = COLLSIM_NCCL(ncclCommDestroy);
  decltype(&ncclCommAbort) abort = COLLSIM_NCCL(ncclCommAbort);
  decltype(&ncclCommGetAsyncError) async_error = COLLSIM_NCCL(ncclCommGetAsyncError);
  decltype(&ncclGroupStart) group_start = COLLSIM_NCCL(ncclGroupStart);
  decltype(&ncclGroupEnd) group_end = COLLSIM_NCCL(ncclGroupEnd);
  decltype(&ncclSend) send = COLLSIM_NCCL(ncclSend);
  decltype(&ncclRecv) receive = COLLSIM_NCCL(ncclRecv);
  decltype(&ncclAllReduce) allreduce = COLLSIM_NCCL(ncclAllReduce);
  decltype(&ncclAllGather) allgather = COLLSIM_NCCL(ncclAllGather);
  decltype(&ncclReduceScatter) reducescatter = COLLSIM_NCCL(ncclReduceScatter);
  decltype(&ncclBroadcast) broadcast = COLLSIM_NCCL(ncclBroadcast);
  decltype(&ncclReduce) reduce = COLLSIM_NCCL(ncclReduce);
  /// The text of NCCL's last warning. Null before NCCL 2.13.
  const char* (*last_error)(ncclComm_t) =
      reinterpret_cast<const char* (*)(ncclComm_t)>(dlsym(nccl_library(), "ncclGetLastError"));
};

class NcclBackend : public Backend {
 public:
  explicit NcclBackend(const RankContext& context)
      : team_(context.team), stream_(static_cast<cudaStream_t>(context.device.stream(0))) {
    if (context.team.own_address().is_loopback()) setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    setenv("NCCL_COMM_BLOCKING", "1", 1);  // otherwise calls return before their work is queued
    // NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    const std::string gpu = context.device.identity();
    if (std::ranges::count(context.team.allgather(context.rank.valid() ? gpu : ""), gpu) > 1)
      setenv("NCCL_HOSTID", fmt::format("collsim-rank-{}", context.team.rank()).c_str(), 1);
    ncclUniqueId id{};
    if (context.rank == Rank(0)) check(nccl_.unique_id(&id));
    const std::string shared =
        context.team.allgather({std::begin(id.internal), std::end(id.internal)})
            .at(context.group.global(Rank(0)).value);
    shared.copy(std::begin(id.internal), sizeof id.internal);
    if (!context.rank.valid()) return;
    check(nccl_.init_rank(&communicator_, context.group.size(), id, context.rank.value));
    // After a network error, NCCL's kernels wait for ever, and only this call tells why.
    team_.watch_library([this] {
      ncclResult_t error = ncclSuccess;
      const ncclResult_t status = nccl_.async_error(communicator_, &error);
      return describe_error(status == ncclSuccess ? error : status);
    });
  }
  ~NcclBackend() override {
    if (communicator_ == nullptr) return;
    team_.watch_library({});
    (std::uncaught_exceptions() == 0 ? nccl_.destroy : nccl_.abort)(communicator_);
  }

  std::string description() const override {
    int version = 0;
    check(nccl_.version(&version));
    const int major = version < 10'000 ? 1000 : 10'000;  // 2.8.4 is 2804, and 2.9.6 is 20906
    return fmt::format("NCCL {}.{}.{}", version / major, version % major / 100, version % 100);
  }
  MemoryAccess memory_access() const override { return {.device_memory = true}; }

  void exchange(const std::vector<Transfer>& sends,
                const std::vector<Transfer>& receives) override {
    check(nccl_.group_start());
    for (const Transfer& transfer : sends)
      check(nccl_.send(transfer.bytes.data(), transfer.bytes.size(), ncclUint8, transfer.peer.value,
                       communicator_, stream_));
    for (const Transfer& transfer : receives)
      check(nccl_.receive(transfer.bytes.data(), transfer.bytes.size(), ncclUint8,
                          transfer.peer.value, communicator_, stream_));
    check(nccl_.group_end());
  }

  void run_native(const NativeCall& call) override {
    const ncclDataType_t type =
        std::array{ncclFloat32, ncclFloat64, ncclFloat16, ncclBfloat16, ncclInt32, ncclInt64}.at(
            static_cast<std::size_t>(call.reduction.type));
    const ncclRedOp_t op = std::array{ncclSum, ncclProd, ncclMin, ncclMax}.at(
        static_cast<std::size_t>(call.reduction.op));
    const std::size_t count = call.block_elements;
    const int root = call.shape.root.value;
    if (count == 0) return;
    switch (call.shape.collective) {
      case Collective::allreduce:
        return check(
            nccl_.allreduce(call.input, call.output, count, type, op, communicator_, stream_));
      case Collective::allgather:
        return check(nccl_.allgather(call.input, call.output, count, type, communicator_, stream_));
      case Collective::reducescatter:
        return check(
            nccl_.reducescatter(call.input, call.output, count, type, op, communicator_, stream_));
      case Collective::broadcast:
        return check(
            nccl_.broadcast(call.input, call.output, count, type, root, communicator_, stream_));
      case Collective::reduce:
        return check(
            nccl_.reduce(call.input, call.output, count, type, op, root, communicator_, stream_));
      case Collective::alltoall:
      case Collective::alltoallv:
      case Collective::sendrecv:
      case Collective::gather:
      case Collective::scatter:
        return exchange(call.transfers(Buffer::input), call.transfers(Buffer::output));
    }
  }

 private:
  std::string describe_error(ncclResult_t status) const {
    if (status == ncclSuccess) return "";
    const std::string warning = nccl_.last_error != nullptr ? nccl_.last_error(communicator_) : "";
    return fmt::format("NCCL failed: {}; {}", nccl_.error_text(status),
                       warning.empty() ? "NCCL_DEBUG=WARN tells more" : warning);
  }
  void check(ncclResult_t status) const {
    if (status != ncclSuccess) throw PeerLost("{}", describe_error(status));
  }

  Team& team_;
  Nccl nccl_;
  cudaStream_t stream_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Backend> make_nccl_backend(const RankContext& context) {
  return std::make_unique<NcclBackend>(context);
}

}  // namespace collsim::real
