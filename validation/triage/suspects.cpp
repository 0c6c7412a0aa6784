#include "validation/triage/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "topologies/readers/socket_links.hpp"
#include "validation/triage/nic_routes.hpp"

namespace collsim {
namespace {

/// A link's rate fixes the cost of some faults. That of the others depends on the CPUs.
constexpr double sharp_spread = 0.05;
constexpr double loose_spread = 0.15;

class SuspectList {
 public:
  SuspectList(const Experiment& experiment, const Profile& profile)
      : experiment_(experiment),
        fabric_(*experiment.fabric),
        layout_(experiment.layout),
        metadata_(experiment.calls.front().metadata),
        run_(*metadata_.evidence),
        unseen_(changes::keep_choices(profile)),
        pcie_(gpu_pcie_of(experiment)),
        routes_(nic_routes(fabric_, gpus_by_host(experiment).back().gpus)),
        nics_(nics_of_last_host(experiment)) {}

  std::vector<Suspect> list() && {
    if (layout_.across && !nics_.empty()) {
      if (!fabric_.transport) add_sockets();
      if (fabric_.transport != NetworkTransport::tcp) add_paths_to_nics();
      add_nics();
      add_network();
    }
    if (layout_.inside) add_inside(*layout_.inside);
    add_choices();
    return std::move(suspects_);
  }

 private:
  using enum changes::Extent;

  void add(FaultKind kind, std::string description, std::vector<Change> changes, double spread,
           double rarity = 0) {
    constexpr double rarity_of_next_kind = 0.2;
    suspects_.push_back({kind, std::move(description), std::move(changes), spread,
                         rarity + (rarity_of_next_kind * static_cast<int>(kind))});
  }

  Bandwidth port() const { return port_speed(fabric_, nics_.front()); }
  /// True if the fabric is a dump, which states what NCCL found on one host.
  bool is_dumped() const {
    return !fabric_.node(nics_.front()).pcie_slot.empty() && fabric_.transport;
  }

  void add_sockets() {
    const Change tcp = changes::use_transport(NetworkTransport::tcp);
    add(FaultKind::sockets, "TCP sockets in place of RDMA", {tcp}, loose_spread, 1);
    for (const double gigabytes : {5.0, 4.0, 3.1, 2.3, 1.7, 1.25, 0.9, 0.125}) {
      add(FaultKind::sockets, "TCP sockets in place of RDMA",
          {tcp, changes::keep_nics(1, everywhere),
           changes::cap_nics(gigabytes_per_second(gigabytes), everywhere)},
          loose_spread);
    }
  }

  void add_paths_to_nics() {
    const bool direct =
        fabric_.node(nics_.front()).gpu_direct && gpu_model_of(experiment_).peer_to_peer;
    const bool by_switch =
        std::ranges::any_of(routes_, [](const NicRoute& route) { return route.cpus == 0; });
    const bool shown_on =
        run_.shows(Sign::connection_with_gpu_direct) || (is_dumped() && by_switch);
    if (direct && !shown_on) {
      add(FaultKind::gpu_direct_off, "GPUDirect RDMA being off", {changes::turn_off_gpu_direct()},
          loose_spread);
      // Host memory may hold it back further.
      for (const double share : {0.42, 0.35, 0.29, 0.24, 0.2}) {
        add(FaultKind::gpu_direct_off, "GPUDirect RDMA being off",
            {changes::turn_off_gpu_direct(), changes::cap_nics(pcie_ * share, everywhere)},
            loose_spread, 0.5);
      }
    }
    // Data then goes up to the root complex and down again, at a rate that depends on the CPU.
    for (const double share : {0.5, 0.38, 0.28, 0.2, 0.15, 0.11, 0.08}) {
      if (!direct) break;
      add(FaultKind::acs, "ACS or an IOMMU turning PCIe traffic through the CPU",
          {unseen_, changes::cap_nics(pcie_ * share, everywhere)}, loose_spread,
          run_.shows(Sign::iommu_translates) ? -2 : 0);
    }
    const bool placed = std::ranges::count(fabric_.nodes(), NodeKind::cpu, &Node::kind) > 0;
    if (!direct || shown_on || (placed && run_.setting("nccl_ib_hca") == nullptr)) return;
    // NCCL uses no GPUDirect RDMA across sockets, and the host's NICs share the link between them.
    const Bandwidth between =
        socket_link_bandwidth({}, gpu_model_of(experiment_).pcie_gigatransfers);
    for (const double share : {0.75, 0.66, 0.58, 0.5}) {
      const Bandwidth each = between * (share / static_cast<double>(nics_.size()));
      add(FaultKind::far_nic, "NICs on another socket than their GPUs",
          {changes::turn_off_gpu_direct(),
           changes::cap_nics(std::min(each, pcie_ * (share / 2)), everywhere)},
          loose_spread);
    }
  }

  void add_nics() {
    const auto count = static_cast<int>(nics_.size());
    for (const int lanes : {8, 4}) {
      const Bandwidth narrow = pcie_ * (lanes / 16.0);
      if (narrow >= port()) continue;
      add(FaultKind::narrow_pcie, fmt::format("a NIC's PCIe link at x{}", lanes),
          {changes::cap_nics(narrow, one_device)}, sharp_spread);
      if (count > 1 && !is_dumped())
        add(FaultKind::narrow_pcie, fmt::format("every NIC's PCIe link at x{}", lanes),
            {changes::cap_nics(narrow, everywhere)}, sharp_spread);
    }
    const bool all_listed = metadata_.hosts > 0 && std::ssize(run_.rdma_ports) >= metadata_.hosts;
    for (int working = 1; working < count && !all_listed; ++working) {
      if (count % working == 0 && run_.rdma_ports.empty()) {
        add(FaultKind::missing_nics, fmt::format("{} of your {} NICs", working, count),
            {changes::keep_nics(working, everywhere)}, sharp_spread);
      } else {
        add(FaultKind::missing_nics, fmt::format("{} of one host's {} NICs", working, count),
            {changes::keep_nics(working, one_host)}, sharp_spread, working + 1 == count ? 0 : 1);
      }
    }
    const double gigabits = port().gigabytes_per_second() * 8;
    for (const double slower : {400, 200, 100, 50, 25, 10}) {
      if (slower > gigabits * 0.8) continue;
      const Bandwidth speed = gigabytes_per_second(slower / 8);
      add(FaultKind::slow_nics,
          fmt::format("NICs at {:.4g} Gbps instead of {:.4g}", slower, gigabits),
          {changes::cap_nics(speed, everywhere)}, sharp_spread);
      if (count > 1 && slower * 4 >= gigabits)
        add(FaultKind::slow_nics,
            fmt::format("one or more NICs at {:.4g} Gbps instead of {:.4g}", slower, gigabits),
            {changes::cap_nics(speed, one_device)}, sharp_spread, 0.1);
    }
  }

  void add_network() {
    // The uplink that most flows share sets the pace. Two hosts are often below one switch.
    for (const int flows : {2, 3, 4}) {
      add(FaultKind::routing_collisions,
          fmt::format("routing that puts {} flows on one uplink", flows),
          {unseen_, changes::cap_nics(port() * (1.0 / flows), everywhere)}, sharp_spread,
          layout_.boxes == 2 ? 1 : 0);
    }
    for (const double share : {0.75, 0.63, 0.53, 0.44, 0.37, 0.3, 0.25}) {
      add(FaultKind::slow_host, "one slow host", {unseen_, changes::slow_one_host(share)},
          loose_spread);
    }
  }

  void add_inside(const Tier& inside) {
    const bool gpu_links = inside.kind == LinkKind::gpu_link;
    const bool through_host = experiment_.nccl->links().traits.through_host;
    if (!through_host && !run_.shows(Sign::via_peer_to_peer)) {
      for (const double crowd : {1.0, 1.3, 1.6, 2.0, 2.5, 3.2, 4.0, 5.0, 6.5, 8.0})
        add(FaultKind::peer_to_peer_off, "peer-to-peer being off",
            {changes::turn_off_peer_to_peer(crowd)}, 2 * loose_spread);
    }
    if (!gpu_links) return add_pcie_inside(through_host);
    const std::string& name = inside.link_class;
    for (const double share : {0.83, 0.67, 0.58, 0.5, 0.42, 0.33, 0.28, 0.22, 0.17, 0.11}) {
      add(FaultKind::lost_gpu_links,
          fmt::format("a GPU that has lost {:.0f}% of its {} links", 100 * (1 - share), name),
          {changes::scale_gpu_links(LinkKind::gpu_link, share, one_device)}, 2 * sharp_spread);
    }
    if (std::ssize(gpus_by_host(*experiment_.fabric, experiment_.group)) > layout_.boxes &&
        !run_.shows(Sign::hosts_share_nvlink)) {
      add(FaultKind::split_nvlink_domain, "NVLink not joining the hosts",
          {changes::split_nvlink_domains()}, loose_spread, -2);
    }
  }

  void add_pcie_inside(bool through_host) {
    for (const int lanes : {8, 4, 2}) {
      add(FaultKind::narrow_pcie, fmt::format("a GPU's PCIe link at x{}", lanes),
          {changes::scale_gpu_links(LinkKind::pcie, lanes / 16.0, one_device)}, 2 * sharp_spread);
    }
    if (through_host) return;
    for (const double share : {0.5, 0.38, 0.28, 0.2, 0.15, 0.11, 0.08, 0.06, 0.04}) {
      add(FaultKind::acs, "ACS or an IOMMU turning PCIe traffic through the CPU",
          {unseen_, changes::scale_gpu_links(LinkKind::pcie, share, everywhere)}, loose_spread,
          run_.shows(Sign::iommu_translates) ? -2 : 0);
    }
  }

  void add_choices() {
    using enum NcclAlgorithm;
    if (!run_.methods.empty()) return;
    if (layout_.nvls && !run_.shows(Sign::nvls_available)) {
      add(FaultKind::nvls_off, "NCCL with NVLS off", {changes::forbid({nvls, nvls_tree})},
          sharp_spread, layout_.across ? 0 : -1);
    }
    if (layout_.across) {
      // Versions of NCCL differ in the size from which they prefer a ring.
      constexpr int first_tuned_as_now = 217;
      const bool is_old = run_.version > 0 && run_.version < first_tuned_as_now;
      for (const char* least : {"1", "8MiB", "64MiB", "256MiB"}) {
        add(FaultKind::ring_only, "NCCL using ring and not tree",
            {changes::forbid({tree, nvls, nvls_tree, collnet_direct, collnet_chain, pat},
                             parse_size(least))},
            sharp_spread, (layout_.boxes == 2 ? -1.5 : 0) - (is_old ? 2 : 0));
      }
    }
    if (run_.channels > 0) return;
    for (const int channels : {1, 2, 4, 8}) {
      add(FaultKind::few_channels, fmt::format("NCCL on only {}", counted(channels, "channel")),
          {changes::limit_channels(channels)}, loose_spread, 1);
    }
  }

  const Experiment& experiment_;
  const Fabric& fabric_;
  const NcclLayout& layout_;
  const RunMetadata& metadata_;
  const RunEvidence& run_;
  Change unseen_;
  Bandwidth pcie_;
  std::vector<NicRoute> routes_;
  std::vector<NodeId> nics_;
  std::vector<Suspect> suspects_;
};

}  // namespace

std::vector<Suspect> suspects_for(const Experiment& experiment, const Profile& profile) {
  return SuspectList(experiment, profile).list();
}

}  // namespace collsim
