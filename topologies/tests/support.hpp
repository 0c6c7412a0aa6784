// Fabrics and brute force for the tests of every layer that has fabrics.
#pragma once

#include <algorithm>
#include <string>

#include "base/tests/support.hpp"
#include "topologies/fabric.hpp"

namespace collsim::test {

/// Returns a strongly connected fabric with at least two GPUs, and with unequal, fractional and
/// parallel links.
inline Fabric random_fabric(Random& random, int most_nodes, bool one_way = true) {
  Fabric fabric;
  const int nodes = random.between(2, most_nodes);
  std::vector<NodeId> order;
  for (int i = 0; i < nodes; ++i) {
    const bool gpu = i < 2 || !random.one_in(3);
    order.push_back(
        fabric.add_node({"n" + std::to_string(i), gpu ? NodeKind::gpu : NodeKind::network_switch}));
  }
  random.shuffle(order);
  const bool fractional = random.one_in(2);
  const auto join = [&](NodeId from, NodeId to) {
    if (from == to) return;
    const double rate = fractional ? random.between(1, 9999) / 128.0 : random.between(1, 6) * 12.5;
    const Wire wire{gigabytes_per_second(rate), Seconds(random.between(0, 4) * 0.7e-6)};
    if (one_way && random.one_in(2)) {
      fabric.add_one_way_link(from, to, wire);
    } else {
      fabric.add_link(from, to, wire);
    }
  };
  for (int i = 0; i < nodes; ++i) {
    if (one_way) {
      join(order[i], order[(i + 1) % nodes]);
    } else if (i > 0) {
      join(order[i], order[random.between(0, i - 1)]);
    }
  }
  for (int extra = random.between(0, 2 * nodes); extra > 0; --extra) {
    const NodeId from(random.between(0, nodes - 1));
    join(from, NodeId(random.between(0, nodes - 1)));
  }
  return fabric;
}

/// Returns boxes of the given sizes. Each GPU has 300 GB/s to its box's switch, and 25 GB/s to one
/// network switch.
inline Fabric boxes_of(const std::vector<int>& sizes, bool name_hosts = true) {
  Fabric fabric;
  const NodeId network = fabric.add_node({"net", NodeKind::network_switch});
  for (std::size_t box = 0; box < sizes.size(); ++box) {
    const std::string name = "b" + std::to_string(box);
    const std::string host = name_hosts ? name : "";
    const NodeId inside = fabric.add_node({name + "s", NodeKind::network_switch, host});
    for (int i = 0; i < sizes[box]; ++i) {
      const NodeId gpu = fabric.add_node({name + "g" + std::to_string(i), NodeKind::gpu, host});
      fabric.add_link(gpu, inside, {gigabytes_per_second(300), Seconds(0.3e-6), "nvlink"});
      fabric.add_link(gpu, network, {gigabytes_per_second(25), Seconds(1e-6), "net"});
    }
  }
  return fabric;
}

/// Returns the same graph with its nodes and links shuffled, and without meaningful names, hosts or
/// classes.
inline Fabric disguised(const Fabric& fabric, unsigned seed) {
  Random random(seed);
  std::vector<NodeId> nodes;
  for (const NodeId node : fabric.nodes().ids()) nodes.push_back(node);
  random.shuffle(nodes);
  Fabric result;
  IdVector<NodeId, NodeId> renamed(nodes.size());
  for (const NodeId node : nodes) {
    renamed[node] =
        result.add_node({"x" + std::to_string(result.nodes().size()), fabric.node(node).kind});
  }
  std::vector<Link> links = fabric.links();
  random.shuffle(links);
  for (const Link& link : links) {
    result.add_one_way_link(renamed[link.from], renamed[link.to], {link.bandwidth, link.latency});
  }
  return result;
}

/// Returns the bits per second that leave the nodes set in `mask` or, backward, that enter them.
inline std::int64_t cut_bits(const Fabric& fabric, unsigned mask, Direction direction) {
  if (direction == Direction::backward) mask = ~mask;
  std::int64_t bits = 0;
  for (const Link& link : fabric.links()) {
    if ((mask >> link.from.value & 1U) > (mask >> link.to.value & 1U))
      bits += link.bandwidth.bits_per_second;
  }
  return bits;
}

/// Returns the total GB/s of the direct links from one node to another.
inline double gigabytes_between(const Fabric& fabric, const std::string& from,
                                const std::string& to) {
  Bandwidth total;
  for (const LinkId link : fabric.links_at(fabric.find(from), Direction::forward)) {
    if (fabric.link(link).to == fabric.find(to)) total += fabric.link(link).bandwidth;
  }
  return total.gigabytes_per_second();
}

}  // namespace collsim::test
