#include "algorithms/msccl/protocol_choice.hpp"

#include <algorithm>
#include <map>

#include "algorithms/ll128_paths.hpp"
#include "algorithms/msccl/planes.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim::msccl {
namespace {

/// What the paths that a runtime would take have on them.
struct Hazards {
  bool network = false;
  bool unnamed_hosts = false;  ///< a path may cross a network, though the fabric does not say so
  std::string_view ll128_obstacle{};
};

/// Returns a path to each GPU that NVLink or xGMI joins to `gpu`, directly or through switches.
std::map<NodeId, Path> gpu_link_paths(const Fabric& fabric, NodeId gpu) {
  std::map<NodeId, Path> paths{{gpu, {}}};
  for (std::vector<NodeId> open{gpu}; !open.empty();) {
    const NodeId node = open.back();
    open.pop_back();
    for (const LinkId id : fabric.links_at(node, Direction::forward)) {
      const Link& link = fabric.link(id);
      if (paths.contains(link.to) || !is_gpu_link(fabric, link)) continue;
      paths.emplace(link.to, paths.at(node)).first->second.push_back(id);
      if (fabric.node(link.to).kind != NodeKind::gpu) open.push_back(link.to);
    }
  }
  return paths;
}

// A schedule may borrow PCIe or the network between two GPUs. A runtime takes their nearest way.
Hazards hazards_of(const Document& document, const Problem& problem) {
  const Fabric& fabric = problem.fabric();
  const Planes planes(fabric);
  Ll128Paths ll128(fabric);
  const auto on_gpu_links = [&](LinkId id) { return is_gpu_link(fabric, fabric.link(id)); };
  Hazards hazards;
  for (const Rank rank : document.gpus.ids()) {
    const std::map<NodeId, Path> nearby = gpu_link_paths(fabric, problem.node(rank));
    const std::string& host = fabric.node(problem.node(rank)).host;
    for (const Block& block : document.gpus[rank].blocks) {
      if (!block.send.valid()) continue;
      const NodeId peer = problem.node(block.send);
      const Path& path = nearby.contains(peer) ? nearby.at(peer) : block.path;
      std::string_view obstacle = ll128.obstacle(path);
      if (!std::ranges::all_of(path, on_gpu_links)) {
        hazards.unnamed_hosts = hazards.unnamed_hosts || host.empty();
        const bool on_network = planes.of(path) != Planes::none;
        if (host.empty() || host != fabric.node(peer).host)
          hazards.network = hazards.network || on_network;
        else if (on_network)
          obstacle = Ll128Paths::pcie_between_gpus;
      }
      if (hazards.ll128_obstacle.empty()) hazards.ll128_obstacle = obstacle;
    }
  }
  return hazards;
}

}  // namespace

std::string safe_protocol(const Document& document, const Problem& problem,
                          const std::string& wanted) {
  const auto [crosses_network, unnamed_hosts, obstacle] = hazards_of(document, problem);
  // For these collectives the runtimes' network proxy counts one step for a message under Simple,
  // and their kernel four.
  const bool simple_hangs = crosses_network && is_rooted(problem.collective());
  std::string best = "Simple";
  if (unnamed_hosts && is_rooted(problem.collective())) best = "LL";  // right on any path
  if (simple_hangs) best = obstacle.empty() ? "LL128" : "LL";
  std::string protocol = wanted.empty() ? best : parse_protocol(wanted);
  if (protocol == "Simple" && simple_hangs) {
    throw UnsafeProtocol(
        "the runtimes hang in a {} that crosses a network under Simple; give --protocol {}",
        to_string(problem.collective()), best);
  }
  if (protocol == "LL128" && !obstacle.empty()) {
    throw UnsafeProtocol("LL128 can give wrong values through {}; give --protocol {}", obstacle,
                         best);
  }
  return protocol;
}

}  // namespace collsim::msccl
