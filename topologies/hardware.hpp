// Nominal figures of real interconnects, for files that name a link but not its speed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace collsim {

// Latencies of one link. They add up to the hop costs of NCCL 2.30.7's ring under its LL
// protocol (src/graph/tuning.cc): 0.6 us by NVLink, 1 us by PCIe and 2.7 us across the network.
inline constexpr Seconds direct_gpu_latency{0.6e-6};
inline constexpr Seconds nvswitch_latency{0.3e-6};
inline constexpr Seconds pcie_latency{0.5e-6};
inline constexpr Seconds network_latency{0.85e-6};

/// The generations that NCCL's tuning tells apart. Older GPUs count as Volta.
enum class Generation : std::uint8_t { volta, ampere, hopper, blackwell };

struct GpuModel {
  std::string name;
  Generation generation = Generation::ampere;
  int links = 0;            ///< NVLinks or xGMI links of one GPU
  double link_gigabytes{};  ///< of each, each way
  double pcie_gigatransfers{};
  bool amd = false;
  std::vector<std::string> aliases{};  ///< PCI device ids, and other names

  Bandwidth link() const { return gigabytes_per_second(link_gigabytes); }
  /// Whether the NVSwitches of its generation reduce and multicast (NVLS).
  bool switch_reduces() const { return !amd && generation >= Generation::hopper; }
};

/// An InputError if there is none of this name.
const GpuModel& gpu_model(std::string_view name);
/// The model that a PCI device id or a product name such as "NVIDIA H100 80GB HBM3" tells, if any.
const GpuModel* recognise_gpu(std::string_view text);
/// The usual model of a compute capability, or of an AMD `gcn` if that is not empty.
const GpuModel& gpu_of_architecture(int sm, std::string_view gcn);
/// The SMs of the smallest card of a compute capability that clusters use; 0 if not known.
int fewest_sms(int sm);

/// The fastest common network port that a PCIe link can feed.
Bandwidth usual_port(Bandwidth pcie);

/// One NVLink of a GPU with compute capability `sm`, each way.
Bandwidth nvlink_bandwidth(int sm);
/// One xGMI link of an AMD GPU named as in RCCL's `gcn` attribute, each way.
Bandwidth xgmi_bandwidth(std::string_view gcn);
/// A PCIe link after line coding, each way.
Bandwidth pcie_bandwidth(double gigatransfers, int lanes);
/// The link between two CPU sockets, as NCCL rates it.
Bandwidth socket_bandwidth(std::string_view vendor, int model);

}  // namespace collsim
