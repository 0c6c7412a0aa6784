#include "validation/emulation/shaped_network.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace collsim::real {
namespace {

// Every interface has this address and knows its other end as this gateway, so nothing needs ARP,
// whose table is one for the whole machine, and small.
constexpr std::string_view hardware_address = "02:00:00:00:00:01";
constexpr std::string_view gateway = "169.254.0.1";
constexpr std::string_view hub_host = "10.0.0.1";

/// Returns the IP address `index` places after 10.`second_byte`.0.0. The addresses of GPUs are in
/// 10.0.0.0/9, and those of paths in 10.128.0.0/9.
std::string ip_address(int second_byte, std::size_t index) {
  return fmt::format("10.{}.{}.{}", second_byte + (index >> 16U), (index >> 8U) & 255U,
                     index & 255U);
}

std::string host_of(NodeId gpu) {
  return ip_address(1, gpu.value);
}

std::string egress_device(LinkId link) {
  return fmt::format("out{}", link.value);
}

/// The commands for `ip` and `tc` in one namespace.
struct Script {
  std::string ip = "link set lo up\n";
  std::string tc;

  void bring_up(const std::string& device) {
    ip += fmt::format("link set {0} up\nneigh add {1} lladdr {2} dev {0} nud permanent\n", device,
                      gateway, hardware_address);
  }
  void add_address(std::string_view host) { ip += fmt::format("address add {}/32 dev lo\n", host); }
  void route(const std::string& to, const std::string& device) {
    ip += fmt::format("route add {} via {} dev {} onlink\n", to, gateway, device);
  }
  // A packet must fit in the bucket. A short queue would drop packets, and TCP would then idle.
  void shape(const std::string& device, Bandwidth rate) {
    const double burst = std::max(32'768.0, rate.bytes_per_second() * 0.001);
    tc += fmt::format("qdisc add dev {} root tbf rate {}bit burst {:.0f} limit 67108864\n", device,
                      rate.bits_per_second, burst);
  }
};

std::string veth(const std::string& name, const NetworkNamespace& place,
                 const std::string& other_name, const NetworkNamespace& other_place) {
  const auto end = [](const std::string& device, const NetworkNamespace& where) {
    return fmt::format("name {} address {} mtu {} gso_max_size 28000 netns {}", device,
                       hardware_address, ShapedNetwork::frame_bytes, where.path());
  };
  return fmt::format("link add {} type veth peer {}\n", end(name, place),
                     end(other_name, other_place));
}

void require_no_loop(const Fabric& fabric, const Path& path) {
  std::set<NodeId> seen{fabric.link(path.front()).from};
  for (const LinkId link : path) {
    if (seen.insert(fabric.link(link).to).second) continue;
    throw InputError("a path passes {} twice, which IP routing cannot emulate",
                     fabric.node(fabric.link(link).to).id);
  }
}

}  // namespace

ShapedNetwork::ShapedNetwork(const Fabric& fabric, const std::set<Path>& paths) : fabric_(fabric) {
  std::map<NodeId, Script> scripts;
  for (const Path& path : paths) {
    require_no_loop(fabric, path);
    links_.insert(path.begin(), path.end());
  }
  for (const NodeId gpu : fabric.gpus()) scripts[gpu];
  for (const LinkId link : links_) {
    scripts[fabric.link(link).from].bring_up(egress_device(link));
    scripts[fabric.link(link).from].shape(egress_device(link), fabric.link(link).bandwidth);
    scripts[fabric.link(link).to].bring_up(fmt::format("in{}", link.value));
  }

  raise_open_file_limit();
  leave_the_host_network();
  const NetworkNamespace& hub = hub_.emplace(NetworkNamespace::create());
  for (const auto& entry : scripts) nodes_.emplace(entry.first, NetworkNamespace::create());

  std::string veth_commands;
  for (const LinkId link : links_) {
    veth_commands += veth(egress_device(link), nodes_.at(fabric.link(link).from),
                          fmt::format("in{}", link.value), nodes_.at(fabric.link(link).to));
  }
  Script hub_script;
  hub_script.add_address(hub_host);
  for (const NodeId gpu : fabric.gpus()) {
    const std::string port = fmt::format("gpu{}", gpu.value);
    veth_commands += veth(port, hub, "hub", nodes_.at(gpu));
    hub_script.bring_up(port);
    hub_script.route(host_of(gpu), port);
    scripts[gpu].add_address(host_of(gpu));
    scripts[gpu].bring_up("hub");
    scripts[gpu].route(fmt::format("10.0.0.0/9 src {}", host_of(gpu)), "hub");
  }
  for (const Path& path : paths) {
    const std::string host = ip_address(128, path_hosts_.size());
    path_hosts_[path] = host;
    for (const LinkId link : path) scripts[fabric.link(link).from].route(host, egress_device(link));
    scripts[fabric.link(path.back()).to].add_address(host);
  }

  hub.configure("ip", veth_commands + hub_script.ip);
  for (const auto& [node, script] : scripts) {
    nodes_.at(node).configure("ip", script.ip);
    nodes_.at(node).configure("tc", script.tc);
  }
  hub.enter();
}

Address ShapedNetwork::hub_address() {
  return Address::resolve(std::string(hub_host));
}

Address ShapedNetwork::enter(NodeId gpu) const {
  nodes_.at(gpu).enter();
  return Address::resolve(host_of(gpu));
}

std::map<LinkId, std::uint64_t> ShapedNetwork::carried_bytes() const {
  const NetworkNamespace before = NetworkNamespace::current();
  std::map<LinkId, std::uint64_t> carried;
  for (const LinkId link : links_) {
    nodes_.at(fabric_.link(link).to).enter();
    std::ifstream counters("/proc/thread-self/net/dev");  // "name: received-bytes ..."
    for (std::string line; std::getline(counters, line);) {
      std::istringstream words(line);
      std::string name;
      if (std::getline(words >> std::ws, name, ':') && name == fmt::format("in{}", link.value))
        words >> carried[link];
    }
  }
  before.enter();
  return carried;
}

}  // namespace collsim::real
