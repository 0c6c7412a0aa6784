#include "validation/triage/faults.hpp"

#include <array>

namespace collsim {
namespace {

struct FaultText {
  const char* name;
  const char* check;
  const char* check_on_amd = nullptr;
};

const FaultText& text_of(FaultKind kind) {
  static constexpr auto texts = std::to_array<FaultText>({
      {"sockets",
       "NCCL_DEBUG=INFO shows `Using network Socket`; `ibv_devinfo` should list active ports where "
       "the job runs"},
      {"gpu_direct_off",
       "with NCCL_DEBUG=INFO, `via NET` lines lack GDRDMA; `lsmod | grep nvidia_peermem` should "
       "find the module",
       "with NCCL_DEBUG=INFO, `via NET` lines lack GDRDMA; `ib_write_bw --use_rocm=0` should work"},
      {"acs",
       "`sudo lspci -vvv | grep ACSCtl` shows SrcValid+, or `cat /proc/cmdline` lacks iommu=pt"},
      {"peer_to_peer_off",
       "NCCL_DEBUG=INFO shows `via SHM`; `nvidia-smi topo -p2p r` should show OK for every pair",
       "NCCL_DEBUG=INFO shows `via SHM`; `rocm-bandwidth-test -t` should show access for every "
       "pair"},
      {"narrow_pcie", "`sudo lspci -vv | grep -E 'LnkCap:|LnkSta:'` shows a link as downgraded"},
      {"far_nic", "`nvidia-smi topo -m` shows SYS between a GPU and the NIC that it uses",
       "`lspci -tv` shows a GPU and its NIC under different CPUs"},
      {"missing_nics", "`ibstat` should show every port as Active on every host"},
      {"slow_nics", "`ibstat` shows each port's rate, and `ib_write_bw` measures it"},
      {"routing_collisions",
       "`ib_write_bw` is fast on one pair of NICs, and slow on all at once; adaptive routing or "
       "NCCL_IB_QPS_PER_CONNECTION=4 then helps"},
      {"slow_host", "run the test on pairs of hosts, and give all the logs to triage"},
      {"lost_gpu_links", "`nvidia-smi nvlink -s` should show every link at full speed",
       "`rocm-smi --showtopo --shownodesbw` should show every link at full speed"},
      {"nvls_off",
       "NCCL_DEBUG=INFO shows `NVLS multicast support is not available`; `systemctl status "
       "nvidia-fabricmanager` should be active"},
      {"split_nvlink_domain",
       "NCCL_DEBUG=INFO shows `MNNVL 0`; `nvidia-imex-ctl -N` should show every tray as ready"},
      {"few_channels",
       "NCCL_DEBUG=INFO shows the `coll channels`; run without NCCL_MAX_NCHANNELS, and compare "
       "NCCL_TOPO_DUMP_FILE with the real host"},
      {"forced_method", "run without NCCL_ALGO and NCCL_PROTO"},
      {"ring_only", "NCCL_DEBUG=INFO with NCCL_DEBUG_SUBSYS=TUNING shows each call's algorithm"},
  });
  return texts.at(static_cast<std::size_t>(kind));
}

/// For the faults whose usual check needs InfiniBand or RoCE.
const char* check_on_any_network(FaultKind kind) {
  switch (kind) {
    case FaultKind::missing_nics:
      return "the `NET/` lines of NCCL_DEBUG=INFO should list every NIC on every host";
    case FaultKind::slow_nics:
      return "NCCL_TOPO_DUMP_FILE shows each NIC's speed, and sendrecv_perf between one GPU on "
             "each of two hosts measures it";
    case FaultKind::routing_collisions:
      return "sendrecv_perf is fast between one pair of GPUs on two hosts, and slow on all pairs "
             "at once";
    default:
      return nullptr;
  }
}

}  // namespace

std::string to_string(FaultKind kind) {
  return text_of(kind).name;
}

std::string how_to_confirm(FaultKind kind, bool amd, std::optional<NetworkTransport> transport) {
  const bool has_verbs_tools =
      !transport || transport == NetworkTransport::ib || transport == NetworkTransport::roce;
  if (const char* check = check_on_any_network(kind); check != nullptr && !has_verbs_tools)
    return check;
  const FaultText& text = text_of(kind);
  return amd && text.check_on_amd != nullptr ? text.check_on_amd : text.check;
}

}  // namespace collsim
