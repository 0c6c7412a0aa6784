// The presets of real machines. a100 and mi250 are wired as in ForestColl (liangyuRain/ForestColl,
// commit 3c13aee).
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "topologies/hardware.hpp"
#include "topologies/presets.hpp"

namespace collsim {
namespace {

/// GPUs `a` and `b` of a box are joined by `links` links, which the hardware stripes over.
struct Bundle {
  int a;
  int b;
  int links;
};

struct Machine {
  std::string model;
  std::string gpu_link;         ///< the class of the links inside a box
  std::vector<Bundle> bundles;  ///< empty if all GPUs attach to one switch
  int gpus = 0;                 ///< GPUs in a box; 0 if an option sets the count
  bool nics = true;             ///< false if GPUs are wired straight to the network
  bool has_spine = false;       ///< whether a spine joins the network's switches
};

class ClusterBuilder {
 public:
  ClusterBuilder(const Machine& machine, const Options& options)
      : machine_(machine),
        options_(options),
        boxes_(options.integer("nodes", 1, max_preset_count)),
        gpus_(machine.gpus > 0 ? machine.gpus : options.integer("gpus", 1, 1024)),
        ports_(machine.nics ? options.integer_or_auto("nics", 1, 1024).value_or(gpus_) : gpus_),
        oversubscription_(options.number("oversubscription", 1, 1024)),
        net_{options.bandwidth("net"), options.time("net-latency"), "net"} {}

  Fabric build() && {
    const int planes =
        std::min(ports_, options_.integer_or_auto("planes", 1, 1024).value_or(ports_));
    const int per_leaf =
        machine_.has_spine ? 1 : options_.integer("nodes-per-leaf", 1, max_preset_count);
    const Seconds pcie = machine_.nics ? options_.time("pcie-latency") : Seconds{};
    std::vector<std::vector<NodeId>> ports(planes);  // of the boxes that have no leaf yet
    std::vector<NodeId> switches;
    for (int plane = 0; plane < planes && boxes_ > 1; ++plane) {
      switches.push_back(
          add_switch(fmt::format("{}{}", machine_.has_spine ? "rail" : "net", plane)));
    }
    for (int box = 0; box < boxes_; ++box) {
      const std::vector<NodeId> gpus = add_box(box);
      if (boxes_ == 1) break;
      const std::vector<NodeId> own = machine_.nics ? add_nics(gpus, pcie) : gpus;
      for (int port = 0; port < ports_; ++port) ports[port % planes].push_back(own[port]);
      if ((box + 1) % per_leaf != 0 && box + 1 != boxes_) continue;
      for (int plane = 0; plane < planes; ++plane) {
        attach(std::exchange(ports[plane], {}), switches[plane], box / per_leaf);
      }
    }
    if (machine_.has_spine && switches.size() > 1) {
      const NodeId spine = add_switch("spine");
      for (const NodeId rail : switches) {
        add_uplink(rail, spine, fabric_.bandwidth_at(rail, Direction::forward));
      }
    }
    return std::move(fabric_);
  }

 private:
  NodeId add_switch(const std::string& id) {
    return fabric_.add_node({.id = id, .kind = NodeKind::network_switch});
  }

  void add_uplink(NodeId below, NodeId above, Bandwidth full) {
    fabric_.add_link(below, above, {full * (1 / oversubscription_), net_.latency, "net"});
  }

  /// Connects `ports` to a network switch, through a leaf if the network is oversubscribed. A
  /// network with full bisection bandwidth acts as a single switch.
  void attach(const std::vector<NodeId>& ports, NodeId network, int leaf_number) {
    NodeId leaf = network;
    if (oversubscription_ > 1 && !machine_.has_spine) {
      leaf = add_switch(fmt::format("{}.leaf{}", fabric_.node(network).id, leaf_number));
      add_uplink(leaf, network, net_.bandwidth * static_cast<double>(ports.size()));
    }
    for (const NodeId port : ports) fabric_.add_link(port, leaf, net_);
  }

  NodeId add_part(const std::string& host, const std::string& name, NodeKind kind) {
    return fabric_.add_node({.id = fmt::format("{}.{}", host, name),
                             .kind = kind,
                             .host = host,
                             .model = kind == NodeKind::gpu ? machine_.model : ""});
  }

  std::vector<NodeId> add_box(int box) {
    const std::string host = fmt::format("box{}", box);
    const Wire wire{options_.bandwidth(machine_.gpu_link),
                    options_.time(machine_.gpu_link + "-latency"), machine_.gpu_link};
    std::vector<NodeId> gpus(gpus_);
    for (int i = 0; i < gpus_; ++i)
      gpus[i] = add_part(host, fmt::format("gpu{}", i), NodeKind::gpu);
    for (const Bundle& bundle : machine_.bundles) {
      fabric_.add_link(gpus[bundle.a], gpus[bundle.b],
                       {wire.bandwidth * bundle.links, wire.latency, wire.link_class});
    }
    if (machine_.bundles.empty()) {
      const NodeId nvswitch = add_part(host, "nvswitch", NodeKind::network_switch);
      if (options_.integer("nvls", 0, 1) == 1) fabric_.let_reduce(nvswitch);
      for (const NodeId gpu : gpus) fabric_.add_link(gpu, nvswitch, wire);
    }
    return gpus;
  }

  /// Adds a box's NICs. With fewer NICs than GPUs, neighbouring GPUs share a NIC; with more, each
  /// GPU has several.
  std::vector<NodeId> add_nics(const std::vector<NodeId>& gpus, Seconds latency) {
    const std::string host = fabric_.node(gpus.front()).host;
    std::vector<NodeId> nics(ports_);
    for (int i = 0; i < ports_; ++i)
      nics[i] = add_part(host, fmt::format("nic{}", i), NodeKind::nic);
    const int pairs = std::max(gpus_, ports_);
    for (int i = 0; i < pairs; ++i) {
      fabric_.add_link(gpus[i * gpus_ / pairs], nics[i * ports_ / pairs],
                       {net_.bandwidth, latency, "pcie"});
    }
    return nics;
  }

  const Machine& machine_;
  const Options& options_;
  int boxes_;
  int gpus_;
  int ports_;
  double oversubscription_;
  Wire net_;
  Fabric fabric_;
};

struct Defaults {
  std::string gpu_link;
  std::string net;
  std::string nics = "auto";
  std::string planes = "1";
  std::string nodes = "1";
};

Preset make_preset(const std::string& name, const std::string& summary, const Machine& machine,
                   const Defaults& defaults) {
  const bool switched = machine.bundles.empty();
  std::vector<OptionInfo> options{{"nodes", defaults.nodes, "boxes"}};
  if (machine.gpus == 0) options.push_back({"gpus", "8", "GPUs in a box"});
  if (machine.nics) {
    options.push_back({"nics", defaults.nics, "NICs in a box; auto is one for each GPU"});
    options.push_back({"pcie-latency", to_string(pcie_latency), "from a GPU to its NIC"});
  }
  options.insert(
      options.end(),
      {{machine.gpu_link, defaults.gpu_link,
        switched ? "from a GPU to its box's switch" : "one link"},
       {machine.gpu_link + "-latency", to_string(switched ? nvswitch_latency : direct_gpu_latency),
        "of a link inside a box"},
       {"net", defaults.net, "one network port"},
       {"net-latency", to_string(machine.nics ? network_latency : network_latency + pcie_latency),
        "of a network link"},
       {"planes", defaults.planes, "network switches; port i goes to switch i modulo this"},
       {"oversubscription", "1",
        machine.has_spine ? "of the rails' links to the spine" : "of the leaves' uplinks"},
       {"nodes-per-leaf", "1", "boxes under a leaf switch, where leaves are oversubscribed"}});
  if (machine.has_spine) options.pop_back();
  if (switched) {
    options.push_back({"nvls", gpu_model(machine.model).switch_reduces() ? "1" : "0",
                       "1 if the box's switch can reduce and multicast"});
  }
  return {name, summary, std::move(options),
          [machine](const Options& chosen) { return ClusterBuilder(machine, chosen).build(); }};
}

}  // namespace

std::vector<Preset> machine_presets() {
  const auto nvswitch_box = [](const char* model) {
    return Machine{.model = model, .gpu_link = "nvlink", .bundles = {}};
  };
  Machine mi300x{.model = "mi300x", .gpu_link = "xgmi", .bundles = {}, .gpus = 8};
  for (int a = 0; a < mi300x.gpus; ++a) {
    for (int b = a + 1; b < mi300x.gpus; ++b) mi300x.bundles.push_back({a, b, 1});
  }
  const Machine rail_box{.model = "h100", .gpu_link = "nvlink", .bundles = {}, .has_spine = true};
  const Machine mi250{
      .model = "mi250",
      .gpu_link = "xgmi",
      .bundles = {{0, 1, 4},   {2, 3, 4},   {4, 5, 4},   {6, 7, 4},  {8, 9, 4},  {10, 11, 4},
                  {12, 13, 4}, {14, 15, 4}, {0, 4, 2},   {3, 7, 2},  {8, 12, 2}, {11, 15, 2},
                  {0, 8, 1},   {1, 5, 1},   {1, 9, 1},   {1, 10, 1}, {2, 6, 1},  {2, 9, 1},
                  {2, 10, 1},  {3, 11, 1},  {4, 6, 1},   {5, 6, 1},  {5, 7, 1},  {9, 13, 1},
                  {10, 14, 1}, {12, 14, 1}, {13, 14, 1}, {13, 15, 1}},
      .gpus = 16,
      .nics = false};
  const Machine dgx1{.model = "v100",
                     .gpu_link = "nvlink",
                     .bundles = {{0, 1, 1},
                                 {0, 2, 1},
                                 {0, 3, 2},
                                 {0, 4, 2},
                                 {1, 2, 2},
                                 {1, 3, 1},
                                 {1, 5, 2},
                                 {2, 3, 2},
                                 {2, 6, 1},
                                 {3, 7, 1},
                                 {4, 5, 1},
                                 {4, 6, 1},
                                 {4, 7, 2},
                                 {5, 6, 2},
                                 {5, 7, 1},
                                 {6, 7, 2}},
                     .gpus = 8};
  return {
      make_preset("a100", "boxes of 8 A100s on an NVSwitch, with two separate network switches",
                  nvswitch_box("a100"), {.gpu_link = "300GB/s", .net = "25GB/s", .planes = "2"}),
      make_preset("h100", "boxes of 8 H100s on an NVSwitch, with a 400 Gbps NIC for each",
                  nvswitch_box("h100"), {.gpu_link = "450GB/s", .net = "400Gbps"}),
      make_preset("h200", "boxes of 8 H200s, wired as h100 is", nvswitch_box("h200"),
                  {.gpu_link = "450GB/s", .net = "400Gbps"}),
      make_preset("b200", "boxes of 8 B200s on an NVSwitch, with a 400 Gbps NIC for each",
                  nvswitch_box("b200"), {.gpu_link = "900GB/s", .net = "400Gbps"}),
      make_preset("mi300x",
                  "boxes of 8 MI300Xs, each pair joined by xGMI, with a 400 Gbps NIC for each",
                  mi300x, {.gpu_link = "64GB/s", .net = "400Gbps"}),
      make_preset("mi250", "boxes of 16 MI250 dies joined by xGMI, each die on the network", mi250,
                  {.gpu_link = "50GB/s", .net = "16GB/s"}),
      make_preset("dgx1", "boxes of 8 V100s in an NVLink cube-mesh", dgx1,
                  {.gpu_link = "25GB/s", .net = "100Gbps", .nics = "4"}),
      make_preset("rail", "rail-optimised: NIC i of each box on switch i, and a spine above",
                  rail_box,
                  {.gpu_link = "450GB/s", .net = "400Gbps", .planes = "auto", .nodes = "4"}),
  };
}

}  // namespace collsim
