#include "sim/nccl/protocols.hpp"

#include <algorithm>

#include "topologies/text.hpp"

namespace collsim {
namespace {

/// What the fabric has of one class.
struct ClassFacts {
  LinkKind kind = LinkKind::network;
  LinkCosts costs{};
  double path_latency = 0;  ///< us, of a usual path of this class
  double rate = 0;          ///< GB/s out of a usual GPU or, for a network, a host
};

Generation generation_of(const Fabric& fabric) {
  const GpuModel* model = recognise_gpu(fabric.node(fabric.gpus().front()).model);
  return model != nullptr ? model->generation : Generation::ampere;
}

std::map<std::string, ClassFacts> classes_of(const Fabric& fabric, const NcclCosts& costs) {
  std::map<std::string, std::map<std::string, double>> rates;  // by class, and by GPU or host
  std::map<std::string, ClassFacts> classes;
  for (const Link& link : fabric.links()) {
    const Node& from = fabric.node(link.from);
    const auto [entry, fresh] = classes.try_emplace(link.link_class);
    ClassFacts& facts = entry->second;
    if (fresh) {
      const bool in_host = !from.host.empty() && from.host == fabric.node(link.to).host;
      facts.kind = kind_of_class(link.link_class, in_host ? LinkKind::gpu_link : LinkKind::network);
      const char* unnamed = in_host ? "box" : "net";
      const auto own = costs.classes.find(link.link_class.empty() ? unnamed : link.link_class);
      facts.costs = own != costs.classes.end()
                        ? own->second
                        : default_link_costs(facts.kind, generation_of(fabric));
      const bool direct = from.kind == NodeKind::gpu && fabric.node(link.to).kind == NodeKind::gpu;
      facts.path_latency = microseconds(link.latency) * (direct ? 1 : 2);
    }
    const bool by_host = facts.kind == LinkKind::network && !from.host.empty();
    if (!by_host && from.kind != NodeKind::gpu) continue;
    rates[link.link_class][by_host ? from.host : from.id] += link.bandwidth.gigabytes_per_second();
  }
  // The median, so that one odd link changes no other link's costs.
  for (const auto& [name, by_owner] : rates) {
    std::vector<double> sorted;
    for (const auto& [owner, rate] : by_owner) sorted.push_back(rate);
    std::ranges::sort(sorted);
    classes[name].rate = sorted[sorted.size() / 2];
  }
  return classes;
}

/// PCIe that only leads to NICs is part of the network's path, whose costs cover it.
void merge_pcie(std::map<std::string, ClassFacts>& classes, const Fabric& fabric) {
  const auto of_kind = [&](LinkKind kind) {
    return std::ranges::find_if(classes,
                                [&](const auto& entry) { return entry.second.kind == kind; });
  };
  const auto network = of_kind(LinkKind::network);
  const auto pcie = of_kind(LinkKind::pcie);
  if (network == classes.end() || pcie == classes.end()) return;
  network->second.path_latency += pcie->second.path_latency;
  if (of_kind(LinkKind::gpu_link) != classes.end() ||
      std::ranges::count(fabric.nodes(), NodeKind::cpu, &Node::kind) == 0) {
    pcie->second.costs.efficiency = network->second.costs.efficiency;
    pcie->second.rate = 0;
  }
}

Profile under(const NcclCosts& costs, const std::map<std::string, ClassFacts>& classes,
              Protocol protocol) {
  // The simulator's costs do not vary with the size, so take those where the protocol is used.
  const double crowding = 1 + (protocol == Protocol::ll ? costs.ll_crowding / 2 : costs.crowding);
  Profile profile{.name = to_string(protocol),
                  .launch = Seconds(costs.launch_under(protocol) * crowding * 1e-6)};
  for (const auto& [name, facts] : classes) {
    const LinkCosts& link = facts.costs;
    // A hop includes the links' own latency, so what is added to that may be negative.
    const double added = std::max((link.hop_under(protocol) * crowding) - facts.path_latency, 0.0);
    const double step = link.step_under(protocol) * crowding;
    double efficiency = link.efficiency;
    if (protocol == Protocol::ll128) efficiency *= link.ll128_share;
    if (protocol == Protocol::ll)
      efficiency = std::min(efficiency / 2, facts.rate > 0 ? link.ll_limit / facts.rate : 1);
    profile.classes[name] = {Seconds(step * 1e-6), efficiency, Seconds((added - step) * 1e-6)};
  }
  return profile;
}

Profile under_nvls(const NcclCosts& costs, const std::map<std::string, ClassFacts>& classes) {
  Profile profile = under(costs, classes, Protocol::simple);
  profile.name = "nvls";
  profile.launch = Seconds(costs.nvls_latency * 1e-6);
  profile.for_switches = true;
  for (const auto& [name, facts] : classes) {
    if (facts.kind == LinkKind::gpu_link)
      profile.classes[name] = {.efficiency = facts.costs.efficiency * costs.nvls_efficiency};
  }
  return profile;
}

}  // namespace

Profile usual_nccl_profile(Generation generation) {
  return {.name = "nccl",
          .source = "NCCL 2.30.7's tuning figures, and public nccl-tests logs",
          .nccl = std::make_shared<NcclCosts>(default_nccl_costs(generation))};
}

Profile with_protocols(Profile profile, const Fabric& fabric) {
  if (!profile.nccl || (profile.protocols.empty() && profile.has_plain_costs())) return profile;
  profile.protocols.clear();
  const NcclCosts& costs = *profile.nccl;
  std::map<std::string, ClassFacts> classes = classes_of(fabric, costs);
  merge_pcie(classes, fabric);
  for (const Protocol protocol : {Protocol::simple, Protocol::ll128, Protocol::ll}) {
    if (costs.choices.protocols.at(static_cast<std::size_t>(protocol)))
      profile.protocols.push_back(under(costs, classes, protocol));
  }
  if (profile.protocols.empty())
    profile.protocols.push_back(under(costs, classes, Protocol::simple));
  profile.protocols.push_back(under_nvls(costs, classes));
  profile.launch = profile.protocols.front().launch;
  profile.classes = profile.protocols.front().classes;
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
      name == "nccl" ? usual_nccl_profile(generation_of(fabric)) : load_profile(name_or_path),
      fabric);
}

}  // namespace collsim
