#include "sim/nccl/protocols.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sim/model/path_costs.hpp"
#include "topologies/bandwidth_histogram.hpp"

namespace collsim {
namespace {

/// The kind, costs and typical figures of one link class in a fabric.
struct LinkClassInfo {
  LinkKind kind = LinkKind::network;
  LinkCosts costs{};
  double path_latency = 0;  ///< us, on a typical path of this class
  double rate = 0;          ///< GB/s out of a typical GPU or, for a network, a typical host
};

Generation generation_of(const Fabric& fabric) {
  const GpuModel* model = recognise_gpu(fabric.node(fabric.gpus().front()).model);
  return model != nullptr ? model->generation : Generation::ampere;
}

/// A class's name, and true for the inter-host links of a class that also has intra-host links.
using ClassKey = std::pair<std::string, bool>;
using Classes = std::map<ClassKey, LinkClassInfo>;

/// Describes the link's class, looking its costs up under the name that `calibrate` would use.
LinkClassInfo describe_class(const Fabric& fabric, const Link& link, bool also_inside,
                             const NcclCosts& costs) {
  const bool in_host = is_intra_host(fabric, link);
  LinkClassInfo info{
      kind_of_class(link.link_class, in_host ? LinkKind::gpu_link : LinkKind::network)};
  std::string name = link.link_class + (also_inside ? "-across" : "");
  if (link.link_class.empty()) {
    const bool hosts_known = !fabric.node(fabric.gpus().front()).host.empty();
    const bool one_box = costs.classes.size() == 1 && costs.classes.contains("box");
    name = in_host || (!hosts_known && one_box) ? "box" : "net";
  }
  const LinkCosts* own = costs.find_class(name, info.kind);
  info.costs = own != nullptr ? *own : default_link_costs(info.kind, generation_of(fabric));
  const bool direct =
      fabric.node(link.from).kind == NodeKind::gpu && fabric.node(link.to).kind == NodeKind::gpu;
  info.path_latency = microseconds(link.latency) * (direct ? 1 : 2);
  return info;
}

Classes classes_of(const Fabric& fabric, const NcclCosts& costs) {
  std::set<std::string> inside;  // intra-host classes whose names do not imply a kind
  for (const Link& link : fabric.links()) {
    if (is_intra_host(fabric, link) && kind_of_class(link.link_class, LinkKind::network) !=
                                           kind_of_class(link.link_class, LinkKind::pcie))
      inside.insert(link.link_class);
  }
  std::map<ClassKey, std::map<std::string, double>> rates;  // by class, and by GPU or host
  const BandwidthHistogram bandwidths(fabric);
  Classes classes;
  for (const Link& link : fabric.links()) {
    const Node& from = fabric.node(link.from);
    const ClassKey key(link.link_class,
                       !is_intra_host(fabric, link) && inside.contains(link.link_class));
    const auto [entry, inserted] = classes.try_emplace(key);
    if (inserted) entry->second = describe_class(fabric, link, key.second, costs);
    const bool by_host = entry->second.kind == LinkKind::network && !from.host.empty();
    if (!by_host && from.kind != NodeKind::gpu) continue;
    rates[key][by_host ? from.host : from.id] += bandwidths.usual(link).gigabytes_per_second();
  }
  // Take the median of typical bandwidths, so that one odd link changes no other link's costs.
  for (const auto& [key, by_owner] : rates) {
    std::vector<double> sorted;
    for (const auto& [owner, rate] : by_owner) sorted.push_back(rate);
    std::ranges::sort(sorted);
    classes[key].rate = sorted[sorted.size() / 2];
  }
  return classes;
}

IdVector<NodeId, int> number_hosts(const Fabric& fabric) {
  std::map<std::string, int> numbers{{"", -1}};
  IdVector<NodeId, int> hosts;
  for (const Node& node : fabric.nodes())
    hosts.add(numbers.try_emplace(node.host, numbers.size()).first->second);
  return hosts;
}

ClassCosts& costs_in(Profile& profile, const ClassKey& key) {
  return (key.second ? profile.classes_between_hosts : profile.classes)[key.first];
}

/// PCIe that only leads to NICs is part of the network's path, whose costs cover it.
void merge_pcie(Classes& classes, const Fabric& fabric) {
  const auto of_kind = [&](LinkKind kind) {
    return std::ranges::find_if(classes,
                                [&](const auto& entry) { return entry.second.kind == kind; });
  };
  const auto network = of_kind(LinkKind::network);
  // Links between sockets are of kind `pcie` too, but keep their own costs, so match by name.
  const auto pcie = std::ranges::find_if(
      classes, [](const auto& entry) { return lower(entry.first.first).starts_with("pci"); });
  if (network == classes.end() || pcie == classes.end()) return;
  network->second.path_latency += pcie->second.path_latency;
  if (of_kind(LinkKind::gpu_link) != classes.end() ||
      std::ranges::count(fabric.nodes(), NodeKind::cpu, &Node::kind) == 0) {
    pcie->second.costs.efficiency = network->second.costs.efficiency;
    pcie->second.rate = 0;
  }
}

Profile protocol_profile(const NcclCosts& costs, const Classes& classes, Protocol protocol) {
  // The simulator's costs do not vary with size, so take crowding at the sizes that use the
  // protocol.
  const double crowding = 1 + (protocol == Protocol::ll ? costs.ll_crowding / 2 : costs.crowding);
  Profile profile{.name = to_string(protocol),
                  .launch = Seconds(costs.launch_under(protocol) * crowding * 1e-6)};
  for (const auto& [key, info] : classes) {
    const LinkCosts& link = info.costs;
    // A hop includes the links' own latency, so the latency that the profile adds may be negative.
    const double added = std::max((link.hop_under(protocol) * crowding) - info.path_latency, 0.0);
    const double step = link.step_under(protocol) * crowding;
    double efficiency = link.efficiency;
    if (protocol == Protocol::ll128) efficiency *= link.ll128_share;
    if (protocol == Protocol::ll)
      efficiency = std::min(efficiency / 2, info.rate > 0 ? link.ll_limit / info.rate : 1);
    costs_in(profile, key) = {Seconds(step * 1e-6), efficiency, Seconds((added - step) * 1e-6)};
  }
  return profile;
}

Profile nvls_profile(const NcclCosts& costs, const Classes& classes) {
  Profile profile = protocol_profile(costs, classes, Protocol::simple);
  profile.name = "nvls";
  profile.launch = Seconds(costs.nvls_latency * 1e-6);
  profile.for_switches = true;
  for (const auto& [key, info] : classes) {
    if (info.kind == LinkKind::gpu_link)
      costs_in(profile, key) = {.efficiency = info.costs.efficiency * costs.nvls_efficiency};
  }
  return profile;
}

}  // namespace

Profile builtin_nccl_profile(Generation generation) {
  return {.name = "nccl",
          .source = "NCCL 2.30.7's tuning figures, and public nccl-tests logs",
          .nccl = std::make_shared<NcclCosts>(default_nccl_costs(generation))};
}

Profile with_protocols(Profile profile, const Fabric& fabric) {
  if (!profile.nccl || (profile.protocols.empty() && profile.has_plain_costs())) return profile;
  profile.protocols.clear();
  const NcclCosts& costs = *profile.nccl;
  Classes classes = classes_of(fabric, costs);
  merge_pcie(classes, fabric);
  for (const Protocol protocol : {Protocol::simple, Protocol::ll128, Protocol::ll}) {
    if (costs.choices.protocols.at(static_cast<std::size_t>(protocol)))
      profile.protocols.push_back(protocol_profile(costs, classes, protocol));
  }
  if (profile.protocols.empty())
    profile.protocols.push_back(protocol_profile(costs, classes, Protocol::simple));
  profile.protocols.push_back(nvls_profile(costs, classes));
  profile.launch = profile.protocols.front().launch;
  profile.classes = profile.protocols.front().classes;
  profile.classes_between_hosts = profile.protocols.front().classes_between_hosts;
  profile.hosts =
      profile.classes_between_hosts.empty() ? IdVector<NodeId, int>() : number_hosts(fabric);
  for (Profile& protocol : profile.protocols) protocol.hosts = profile.hosts;
  return profile;
}

Profile default_profile(const Fabric& fabric) {
  return fabric.node(fabric.gpus().front()).model.empty() ? Profile{}
                                                          : resolve_profile("nccl", fabric);
}

Profile resolve_profile(const std::string& name_or_path, const Fabric& fabric) {
  const std::string name = lower(name_or_path);
  if (name == "auto") return default_profile(fabric);
  return with_protocols(
      name == "nccl" ? builtin_nccl_profile(generation_of(fabric)) : load_profile(name_or_path),
      fabric);
}

}  // namespace collsim
