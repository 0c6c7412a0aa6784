// Nominal figures of real interconnects, for files that name a link but not its speed.
#pragma once

#include <string_view>

#include "topologies/units.hpp"

namespace collsim {

// Latencies of one link. They add up to the hop costs of NCCL 2.30.7's ring under its LL
// protocol (src/graph/tuning.cc): 0.6 us by NVLink, 1 us by PCIe and 2.7 us across the network.
inline constexpr Seconds direct_gpu_latency{0.6e-6};
inline constexpr Seconds nvswitch_latency{0.3e-6};
inline constexpr Seconds pcie_latency{0.5e-6};
inline constexpr Seconds network_latency{0.85e-6};

/// One NVLink of a GPU with compute capability `sm`, each way.
Bandwidth nvlink_bandwidth(int sm);
/// One xGMI link of an AMD GPU named as in RCCL's `gcn` attribute, each way.
Bandwidth xgmi_bandwidth(std::string_view gcn);
/// A PCIe link after line coding, each way.
Bandwidth pcie_bandwidth(double gigatransfers, int lanes);
/// The link between two CPU sockets, as NCCL rates it.
Bandwidth socket_bandwidth(std::string_view vendor, int model);

}  // namespace collsim
