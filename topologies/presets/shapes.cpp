// The presets of textbook shapes: star, ring, full mesh, torus, fat tree and dragonfly.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "topologies/presets.hpp"

namespace collsim {
namespace {

Wire wire_of(const Options& options) {
  return {options.bandwidth("bandwidth"), options.time("latency"), "net"};
}

/// Returns a fabric of unlinked GPUs that belong to no host. Their node ids equal their ranks.
Fabric unlinked_gpus(std::int64_t count) {
  limits::ranks.check(count);
  Fabric fabric;
  for (int i = 0; i < count; ++i) fabric.add_node({.id = fmt::format("gpu{}", i)});
  return fabric;
}

int count_of(const Options& options, const std::string& key) {
  return options.integer(key, 1, max_preset_count);
}

NodeId add_switch(Fabric& fabric, const std::string& id) {
  return fabric.add_node({.id = id, .kind = NodeKind::network_switch});
}

/// Adds switches named `prefix`0, `prefix`1 and so on, and attaches the next `each` GPUs to each.
std::vector<NodeId> add_leaves(Fabric& fabric, std::string_view prefix, int each,
                               const Wire& wire) {
  std::vector<NodeId> leaves;
  for (std::size_t gpu = 0; gpu < fabric.gpus().size(); ++gpu) {
    if (gpu % each == 0) {
      leaves.push_back(add_switch(fabric, fmt::format("{}{}", prefix, leaves.size())));
    }
    fabric.add_link(NodeId(gpu), leaves.back(), wire);
  }
  return leaves;
}

Fabric star(const Options& options) {
  Fabric fabric = unlinked_gpus(count_of(options, "gpus"));
  add_leaves(fabric, "switch", max_preset_count, wire_of(options));
  return fabric;
}

Fabric full_mesh(const Options& options) {
  const int gpus = options.integer("gpus", 1, 1024);
  const Wire wire = wire_of(options);
  Fabric fabric = unlinked_gpus(gpus);
  for (int a = 0; a < gpus; ++a) {
    for (int b = a + 1; b < gpus; ++b) fabric.add_link(NodeId(a), NodeId(b), wire);
  }
  return fabric;
}

Fabric torus_of(const std::vector<int>& sides, const Wire& wire) {
  std::int64_t gpus = 1;
  for (const int side : sides) gpus = std::min<std::int64_t>(gpus * side, max_preset_count + 1);
  Fabric fabric = unlinked_gpus(gpus);
  int stride = 1;
  for (const int side : sides) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
      const bool wraps = gpu / stride % side == side - 1;
      if (wraps && side <= 2) continue;  // the two ends are neighbours already
      fabric.add_link(NodeId(gpu), NodeId(gpu + (wraps ? 1 - side : 1) * stride), wire);
    }
    stride *= side;
  }
  return fabric;
}

Fabric ring(const Options& options) {
  return torus_of({count_of(options, "gpus")}, wire_of(options));
}

Fabric torus(const Options& options) {
  std::vector<int> sides;
  for (const std::string& side : split(lower(options.text("dims")), 'x')) {
    sides.push_back(
        at_place("dims (such as 4x4x2)", [&] { return parse_integer(side, 1, max_preset_count); }));
  }
  limits::dimensions.check(sides.size());
  return torus_of(sides, wire_of(options));
}

Fabric fat_tree(const Options& options) {
  const Wire wire = wire_of(options);
  const int each = count_of(options, "gpus-per-leaf");
  const int spines = count_of(options, "spines");
  Wire uplink = wire;
  uplink.bandwidth = wire.bandwidth * (each / options.number("oversubscription", 1, 1024) / spines);
  Fabric fabric = unlinked_gpus(count_of(options, "gpus"));
  const std::vector<NodeId> leaves = add_leaves(fabric, "leaf", each, wire);
  for (int i = 0; i < spines && leaves.size() > 1; ++i) {
    const NodeId spine = add_switch(fabric, fmt::format("spine{}", i));
    for (const NodeId leaf : leaves) fabric.add_link(leaf, spine, uplink);
  }
  return fabric;
}

Fabric dragonfly(const Options& options) {
  const Wire wire = wire_of(options);
  const int groups = options.integer("groups", 1, 1024);
  const int size = options.integer("routers", 1, 1024);
  const int each = options.integer("gpus-per-router", 1, 1024);
  const Wire global{options.bandwidth("global") * (1 / options.number("oversubscription", 1, 1024)),
                    options.time("global-latency"), "global"};
  Fabric fabric = unlinked_gpus(std::int64_t{groups} * size * each);
  const std::vector<NodeId> routers = add_leaves(fabric, "router", each, wire);
  const auto router = [&](int home, int port) { return routers[(home * size) + (port % size)]; };
  for (int group = 0; group < groups; ++group) {
    for (int a = 0; a < size; ++a) {
      for (int b = a + 1; b < size; ++b) fabric.add_link(router(group, a), router(group, b), wire);
    }
    // A group assigns its global links to its routers round-robin.
    for (int other = group + 1; other < groups; ++other) {
      fabric.add_link(router(group, other - 1), router(other, group), global);
    }
  }
  return fabric;
}

std::vector<OptionInfo> with_link_options(std::vector<OptionInfo> options) {
  options.push_back({"bandwidth", "25GB/s", "of a link"});
  options.push_back({"latency", "1us", "of a link"});
  return options;
}

}  // namespace

std::vector<Preset> shape_presets() {
  const OptionInfo gpus{"gpus", "8", "GPUs"};
  return {
      {"star", "GPUs on one switch", with_link_options({gpus}), star},
      {"ring", "each GPU joined to its two neighbours", with_link_options({gpus}), ring},
      {"full-mesh", "a link between every two GPUs", with_link_options({gpus}), full_mesh},
      {"torus", "a grid that wraps round; the first dimension varies fastest",
       with_link_options({{"dims", "4x4", "its sides"}}), torus},
      {"fat-tree", "GPUs on leaf switches, each leaf joined to every spine",
       with_link_options(
           {{"gpus", "16", "GPUs"},
            {"gpus-per-leaf", "4", "GPUs on a leaf"},
            {"spines", "2", "spine switches, which share a leaf's uplink bandwidth"},
            {"oversubscription", "1", "a leaf's bandwidth down over its bandwidth up"}}),
       fat_tree},
      {"dragonfly", "groups of fully joined routers, with one link between every two groups",
       with_link_options({{"groups", "4", "groups"},
                          {"routers", "3", "routers in a group"},
                          {"gpus-per-router", "2", "GPUs on a router"},
                          {"global", "25GB/s", "a link between groups"},
                          {"global-latency", "1us", "of a link between groups"},
                          {"oversubscription", "1", "divides the bandwidth between groups"}}),
       dragonfly},
  };
}

}  // namespace collsim
