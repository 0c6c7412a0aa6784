#include "algorithms/bounds/cut_description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "algorithms/bounds/methods.hpp"
#include "base/text.hpp"

namespace collsim::bounds {
namespace {

/// The side of a cut that has fewer ranks, which is the side that descriptions name.
struct NamedSide {
  NodeSet nodes;
  bool is_inside;
};

NamedSide smaller_side(const Problem& problem, const Cut& cut) {
  const bool is_inside = 2 * ranks_inside(problem, cut) <= problem.ranks();
  NodeSet nodes(problem.fabric().nodes().size(), !is_inside);
  for (const NodeId node : cut.nodes) nodes[node] = is_inside;
  return {std::move(nodes), is_inside};
}

/// Names the GPUs of `side`: whole hosts by their names, and other GPUs by their ids.
std::string name_of(const Fabric& fabric, const NodeSet& side) {
  std::set<std::string> split_hosts{""};
  for (const NodeId gpu : fabric.gpus()) {
    if (!side[gpu]) split_hosts.insert(fabric.node(gpu).host);
  }
  std::vector<std::string> names;
  std::set<std::string> named;
  for (const NodeId gpu : fabric.gpus()) {
    const Node& node = fabric.node(gpu);
    const std::string& name = split_hosts.contains(node.host) ? node.id : node.host;
    if (side[gpu] && named.insert(name).second) names.push_back(name);
  }
  return names.size() == 1 ? names.front() : fmt::format("{{{}}}", listed(names, 6));
}

}  // namespace

std::string describe_bandwidth(Bandwidth bandwidth) {
  return fmt::format("{:.6g} GB/s", bandwidth.gigabytes_per_second());
}

std::string describe_links(const Fabric& fabric, const std::vector<LinkId>& links) {
  std::map<std::string, int> classes;
  for (const LinkId link : links) ++classes[fabric.link(link).link_class];
  if (classes.size() == 1) {
    const std::string& name = classes.begin()->first;
    const std::string noun = name.empty() ? "link" : name + " link";
    return "the " + (links.size() == 1 ? noun : counted(links.size(), noun));
  }
  std::vector<std::string> kinds;
  kinds.reserve(classes.size());
  for (const auto& [name, count] : classes)
    kinds.push_back(fmt::format("{} {}", count, name.empty() ? "other" : name));
  return fmt::format("the {} links ({})", links.size(), listed(kinds));
}

std::string describe_cut(const Problem& problem, const Cut& cut) {
  const Fabric& fabric = problem.fabric();
  const NamedSide side = smaller_side(problem, cut);
  const bool leaving = side.is_inside == (cut.direction == Direction::forward);
  const std::string where =
      fmt::format("{} {}", leaving ? "leaving" : "entering", name_of(fabric, side.nodes));
  if (cut.links.size() == 1) {
    const Link& link = fabric.link(cut.links.front());
    return fmt::format("{} {} ({} to {}), {}", describe_links(fabric, cut.links), where,
                       fabric.node(link.from).id, fabric.node(link.to).id,
                       describe_bandwidth(cut.bandwidth));
  }
  return fmt::format("{} {}, {} in all", describe_links(fabric, cut.links), where,
                     describe_bandwidth(cut.bandwidth));
}

}  // namespace collsim::bounds
