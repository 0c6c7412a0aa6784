#include "algorithms/msccl/protocol_choice.hpp"

#include <algorithm>

#include "algorithms/ll128_paths.hpp"
#include "algorithms/msccl/planes.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim::msccl {
namespace {

/// What the paths that a runtime would take have on them.
struct Hazards {
  bool network = false;
  std::string_view ll128_obstacle{};
};

Hazards hazards_of(const Document& document, const Problem& problem) {
  const Fabric& fabric = problem.fabric();
  const Planes planes(fabric);
  Ll128Paths ll128(fabric);
  Hazards hazards;
  for (const Gpu& gpu : document.gpus) {
    for (const Block& block : gpu.blocks) {
      if (block.path.empty()) continue;
      const NodeId from = fabric.link(block.path.front()).from;
      const std::string& host = fabric.node(from).host;
      const bool on_network = planes.of(block.path) != Planes::none;
      // A schedule may borrow the network for two GPUs of one host. A runtime takes their NVLink.
      if (on_network && !host.empty() &&
          host == fabric.node(fabric.link(block.path.back()).to).host &&
          std::ranges::any_of(fabric.links_at(from, Direction::forward),
                              [&](LinkId id) { return is_gpu_link(fabric, fabric.link(id)); }))
        continue;
      hazards.network = hazards.network || on_network;
      if (hazards.ll128_obstacle.empty()) hazards.ll128_obstacle = ll128.obstacle(block.path);
    }
  }
  return hazards;
}

}  // namespace

std::string safe_protocol(const Document& document, const Problem& problem,
                          const std::string& wanted) {
  const auto [crosses_network, obstacle] = hazards_of(document, problem);
  // For these collectives the runtimes' network proxy counts one step for a message under Simple,
  // and their kernel four.
  const bool simple_hangs = crosses_network && is_rooted(problem.collective());
  std::string best = "Simple";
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
