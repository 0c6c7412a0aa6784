#include "algorithms/ll128_paths.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "topologies/hardware.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {

Ll128Paths::LinkFacts Ll128Paths::facts_of(const Link& link) const {
  const Node& from = fabric_->node(link.from);
  const Node& to = fabric_->node(link.to);
  const GpuModel* model = from.kind == NodeKind::gpu ? recognise_gpu(from.model) : nullptr;
  const bool before_hopper = model != nullptr && model->generation < Generation::hopper;
  if (before_hopper && model->amd) return {.obstacle = "the links of AMD's GPUs before the MI300"};
  if (is_gpu_link(*fabric_, link)) return {};
  const auto is_c2c = [&](LinkId id) { return lower(fabric_->link(id).link_class) == "c2c"; };
  LinkFacts facts{.pcie = lower(link.link_class).starts_with("pci"),
                  .before_hopper = before_hopper};
  facts.leaves_host = from.host.empty() ? !facts.pcie : from.host != to.host;
  if (facts.leaves_host && fabric_->transport == NetworkTransport::tcp) {
    facts.obstacle = "a TCP network";
  } else if (!to.gpu_direct || (model != nullptr && !model->peer_to_peer)) {
    facts.obstacle = "host memory";
  } else if (to.kind == NodeKind::cpu &&
             std::ranges::none_of(fabric_->links_at(link.to, Direction::forward), is_c2c)) {
    facts.obstacle = "a CPU";
  }
  return facts;
}

std::string_view Ll128Paths::obstacle(const Path& path) {
  bool pcie = false;
  bool leaves_host = false;
  bool before_hopper = false;
  for (const LinkId id : path) {
    std::optional<LinkFacts>& known = links_[id];
    if (!known) known = facts_of(fabric_->link(id));
    if (!known->obstacle.empty()) return known->obstacle;
    pcie = pcie || known->pcie;
    leaves_host = leaves_host || known->leaves_host;
    before_hopper = before_hopper || known->before_hopper;
  }
  if (leaves_host && before_hopper && fabric_->transport == NetworkTransport::efa)
    return "EFA before the H100";
  return pcie && !leaves_host ? pcie_between_gpus : "";
}

}  // namespace collsim
