#include "algorithms/bounds/cut_words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "algorithms/bounds/methods.hpp"
#include "base/text.hpp"

namespace collsim::bounds {
namespace {

/// The side of a cut that has fewer ranks, which is the one to name.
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

/// Whole hosts by their names, and other GPUs by their ids.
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

/// Snaps cuts, each at a cost that goes by its own size.
class HostWalls {
 public:
  explicit HostWalls(const Problem& problem)
      : problem_(problem), fabric_(problem.fabric()), rank_at_(problem.ranks_by_node()) {
    for (const NodeId node : fabric_.nodes().ids())
      nodes_of_[fabric_.node(node).host].push_back(node);
  }

  void snap(Cut& cut) const {
    const std::ptrdiff_t ranks = ranks_among(cut.nodes);
    const bool is_inside = 2 * ranks <= problem_.ranks();
    std::set<std::string_view> hosts;
    for (const NodeId node : is_inside ? cut.nodes : all_but(cut.nodes)) {
      if (rank_at_[node].valid()) hosts.insert(fabric_.node(node).host);
    }
    if (hosts.contains("")) return;
    std::vector<NodeId> nodes;
    for (const std::string_view host : hosts)
      std::ranges::copy(nodes_of_.at(host), std::back_inserter(nodes));
    Cut snapped = cut_around(fabric_, is_inside ? nodes : all_but(nodes), cut.direction);
    if (snapped.bandwidth == cut.bandwidth && ranks_among(snapped.nodes) == ranks)
      cut = std::move(snapped);
  }

 private:
  std::ptrdiff_t ranks_among(const std::vector<NodeId>& nodes) const {
    return std::ranges::count_if(nodes, [&](NodeId node) { return rank_at_[node].valid(); });
  }

  std::vector<NodeId> all_but(const std::vector<NodeId>& nodes) const {
    NodeSet left_out(fabric_.nodes().size(), false);
    for (const NodeId node : nodes) left_out[node] = true;
    std::vector<NodeId> rest;
    for (const NodeId node : left_out.ids()) {
      if (!left_out[node]) rest.push_back(node);
    }
    return rest;
  }

  const Problem& problem_;
  const Fabric& fabric_;
  IdVector<NodeId, Rank> rank_at_;
  std::unordered_map<std::string_view, std::vector<NodeId>> nodes_of_;
};

}  // namespace

Cut snapped_to_hosts(const Problem& problem, const Cut& cut) {
  return snapped_to_hosts(problem, std::vector{cut}).front();
}

std::vector<Cut> snapped_to_hosts(const Problem& problem, std::vector<Cut> cuts) {
  const HostWalls walls(problem);
  for (Cut& cut : cuts) walls.snap(cut);
  return cuts;
}

std::string in_words(Bandwidth bandwidth) {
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
                       fabric.node(link.from).id, fabric.node(link.to).id, in_words(cut.bandwidth));
  }
  return fmt::format("{} {}, {} in all", describe_links(fabric, cut.links), where,
                     in_words(cut.bandwidth));
}

}  // namespace collsim::bounds
