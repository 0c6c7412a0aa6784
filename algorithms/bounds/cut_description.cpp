#include "algorithms/bounds/cut_description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "algorithms/bounds/methods.hpp"
#include "base/text.hpp"

namespace collsim::bounds {
namespace {

/// Returns text such as "a, b and c" or "a, b, c and 5 more".
std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t most = 4;
  if (names.size() == 1 || names.size() > most) return listed(names, most - 1);
  const std::string last = names.back();
  names.pop_back();
  return fmt::format("{} and {}", listed(names), last);
}

std::string describe_bandwidth(Bandwidth bandwidth) {
  return fmt::format("{:.6g} GB/s", bandwidth.gigabytes_per_second());
}

/// Returns text such as "8 net links", "net link" or "nvlink and pcie links".
std::string describe_links(const Fabric& fabric, const std::vector<LinkId>& links) {
  std::set<std::string> classes;
  for (const LinkId link : links) classes.insert(fabric.link(link).link_class);
  const bool unnamed = classes.contains("") || classes.empty();
  if (!unnamed && classes.size() > 1) return some_of({classes.begin(), classes.end()}) + " links";
  const std::string noun = unnamed ? "link" : *classes.begin() + " link";
  return links.size() == 1 ? noun : counted(links.size(), noun);
}

/// The side of a cut that a description names.
struct NamedSide {
  std::vector<NodeId> gpus;
  Direction direction;  ///< forward if the cut's links leave this side
};

/// Names the GPUs of a problem's ranks by the hosts that they fill.
class GpuNamer {
 public:
  explicit GpuNamer(const Problem& problem)
      : fabric_(problem.fabric()), rank_at_(problem.ranks_by_node()) {
    for (const NodeId gpu : fabric_.gpus()) ++host_sizes_[fabric_.node(gpu).host];
  }

  std::vector<NodeId> ranks_among(std::vector<NodeId> nodes) const {
    std::erase_if(nodes, [&](NodeId node) { return !rank_at_[node].valid(); });
    return nodes;
  }

  /// True if `gpus` are all those of one host.
  bool is_host(const std::vector<NodeId>& gpus) const {
    return !gpus.empty() && whole_hosts(gpus).contains(fabric_.node(gpus.front()).host) &&
           host_sizes_.at(fabric_.node(gpus.front()).host) == gpus.size();
  }

  /// Names whole hosts by their names, and other GPUs by their ids.
  std::string name_of(const std::vector<NodeId>& gpus) const {
    const std::set<std::string> whole = whole_hosts(gpus);
    std::vector<std::string> names;
    std::set<std::string> named;
    for (const NodeId gpu : gpus) {
      const Node& node = fabric_.node(gpu);
      const std::string& name = whole.contains(node.host) ? node.host : node.id;
      if (named.insert(name).second) names.push_back(name);
    }
    return some_of(std::move(names));
  }

 private:
  std::set<std::string> whole_hosts(const std::vector<NodeId>& gpus) const {
    std::map<std::string, std::size_t> counts;
    std::set<std::string> whole;
    for (const NodeId gpu : gpus) {
      const std::string& host = fabric_.node(gpu).host;
      if (!host.empty() && ++counts[host] == host_sizes_.at(host)) whole.insert(host);
    }
    return whole;
  }

  const Fabric& fabric_;
  IdVector<NodeId, Rank> rank_at_;
  std::map<std::string, std::size_t> host_sizes_;
};

/// Returns the side of the cut that has fewer ranks.
NamedSide smaller_side(const Problem& problem, const Cut& cut) {
  const bool is_inside = 2 * ranks_inside(problem, cut) <= problem.ranks();
  const bool leaving = is_inside == (cut.direction == Direction::forward);
  NamedSide side{{}, leaving ? Direction::forward : Direction::backward};
  for (const NodeId gpu : problem.fabric().gpus()) {
    if (std::ranges::binary_search(cut.nodes, gpu) == is_inside) side.gpus.push_back(gpu);
  }
  return side;
}

const char* preposition(Direction direction) {
  return direction == Direction::forward ? "out of" : "into";
}

/// True if the cut is the links of one GPU, and every rank has as much bandwidth.
bool holds_for_each_gpu(const Problem& problem, const Cut& cut, const NamedSide& side) {
  const Fabric& fabric = problem.fabric();
  return side.gpus.size() == 1 &&
         std::ranges::is_permutation(cut.links,
                                     fabric.links_at(side.gpus.front(), side.direction)) &&
         std::ranges::all_of(problem.nodes(), [&](NodeId gpu) {
           return fabric.bandwidth_at(gpu, side.direction) == cut.bandwidth;
         });
}

/// True if the cut is the links that leave a host, and every host has as many ranks and such links.
bool holds_for_each_host(const Problem& problem, const Cut& cut) {
  const Fabric& fabric = problem.fabric();
  const auto leaves_host = [&](LinkId id) {
    return fabric.node(fabric.link(id).from).host != fabric.node(fabric.link(id).to).host;
  };
  struct Host {
    int ranks = 0;
    std::vector<LinkId> links;
    Bandwidth bandwidth;
  };
  std::map<std::string, Host> hosts;
  for (const NodeId gpu : problem.nodes()) ++hosts[fabric.node(gpu).host].ranks;
  for (const LinkId id : fabric.links().ids()) {
    const auto host = hosts.find(fabric.node(fabric.link(id).from).host);
    if (host == hosts.end() || !leaves_host(id)) continue;
    host->second.links.push_back(id);
    host->second.bandwidth += fabric.link(id).bandwidth;
  }
  const std::string links = describe_links(fabric, cut.links);
  return !hosts.contains("") && std::ranges::all_of(cut.links, leaves_host) &&
         std::ranges::all_of(hosts, [&](const auto& entry) {
           const Host& host = entry.second;
           return host.ranks == hosts.begin()->second.ranks && host.bandwidth == cut.bandwidth &&
                  describe_links(fabric, host.links) == links;
         });
}

}  // namespace

std::string describe_cut(const Problem& problem, const Cut& cut) {
  const Fabric& fabric = problem.fabric();
  const GpuNamer namer(problem);
  const NamedSide side = smaller_side(problem, cut);
  const std::string links = describe_links(fabric, cut.links);
  const std::string bandwidth = describe_bandwidth(cut.bandwidth);
  // A root or a matrix loads some ranks more than others, so their links alone are to blame.
  if (!is_rooted(problem.collective()) && !problem.shape().matrix && is_duplex(fabric)) {
    if (holds_for_each_gpu(problem, cut, side)) return "each GPU's own links: " + bandwidth;
    if (namer.is_host(side.gpus) && holds_for_each_host(problem, cut))
      return fmt::format("each host's {}: {}", links, bandwidth);
  }
  const std::string where =
      fmt::format("{} {}", preposition(side.direction), namer.name_of(side.gpus));
  if (cut.links.size() != 1) return fmt::format("the {} {}: {}", links, where, bandwidth);
  const Link& link = fabric.link(cut.links.front());
  const bool names_side = side.gpus == std::vector{link.from} || side.gpus == std::vector{link.to};
  return fmt::format("the {} from {} to {}{}: {}", links, fabric.node(link.from).id,
                     fabric.node(link.to).id, names_side ? "" : ", the only way " + where,
                     bandwidth);
}

PartitionDescription describe_partition(const Problem& problem, std::span<const Cut> cuts) {
  const Fabric& fabric = problem.fabric();
  const GpuNamer namer(problem);
  std::vector<const Cut*> parts;
  bool are_hosts = true;
  for (const Cut& cut : cuts) {
    const std::vector<NodeId> gpus = namer.ranks_among(cut.nodes);
    if (gpus.empty()) continue;
    parts.push_back(&cut);
    are_hosts = are_hosts && namer.is_host(gpus);
  }
  const Cut& least = **std::ranges::min_element(parts, {}, &Cut::bandwidth);
  const Cut& most = **std::ranges::max_element(parts, {}, &Cut::bandwidth);
  const std::string name = namer.name_of(namer.ranks_among(least.nodes));
  const bool are_equal = least.bandwidth == most.bandwidth;
  const std::string bandwidth = are_equal ? describe_bandwidth(least.bandwidth)
                                          : fmt::format("{:.6g} to {}, the least at {}",
                                                        least.bandwidth.gigabytes_per_second(),
                                                        describe_bandwidth(most.bandwidth), name);
  std::string links = describe_links(fabric, least.links);
  if (std::ranges::any_of(
          parts, [&](const Cut* part) { return describe_links(fabric, part->links) != links; }))
    links = "links";
  const char* way = preposition(least.direction);
  const bool duplex = is_duplex(fabric);
  if (std::ssize(parts) == problem.ranks()) {
    return {counted(parts.size(), "GPU"),
            duplex ? "each GPU's own links: " + bandwidth
                   : fmt::format("the {} {} each GPU: {}", links, way, bandwidth)};
  }
  if (are_hosts) {
    return {counted(parts.size(), "host"),
            duplex && links != "links"
                ? fmt::format("each host's {}: {}", links, bandwidth)
                : fmt::format("the {} {} each host: {}", links, way, bandwidth)};
  }
  return {fmt::format("{} groups of GPUs", parts.size()),
          fmt::format("the {} {} each group of GPUs{}: {}", links, way,
                      are_equal ? ", such as " + name : "", bandwidth)};
}

std::string describe_link_set(const Fabric& fabric, const Cut& cut) {
  std::vector<std::string> senders;
  senders.reserve(cut.nodes.size());
  for (const NodeId node : cut.nodes) senders.push_back(fabric.node(node).id);
  const std::string links = describe_links(fabric, cut.links);
  return fmt::format("{}, taken together: {}",
                     cut.links.size() == fabric.links().size()
                         ? "all the fabric's links"
                         : fmt::format("the {} from {}", links, some_of(std::move(senders))),
                     describe_bandwidth(cut.bandwidth));
}

}  // namespace collsim::bounds
