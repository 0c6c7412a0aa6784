// Individualisation and refinement, as in McKay and Piperno, "Practical graph isomorphism, II", but
// with random descents in place of a full search. Two descents that end in the same colours suggest
// an automorphism, which is then checked arc by arc. A few random automorphisms merge whole orbits.
#include "topologies/graph/symmetry.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "base/hashing.hpp"
#include "base/io/json_reader.hpp"
#include "topologies/cables.hpp"
#include "topologies/fabric_json.hpp"

namespace collsim {
namespace {

using Colours = std::vector<std::uint64_t>;

Colours sorted(Colours colours) {
  std::ranges::sort(colours);
  return colours;
}

std::size_t distinct(const Colours& colours) {
  Colours values = sorted(colours);
  return values.size() - std::ranges::unique(values).size();
}

/// A vertex-coloured graph whose vertices are the fabric's nodes, then its cables, then its hosts.
class ColouredGraph {
 public:
  ColouredGraph(const Fabric& fabric, const IdVector<NodeId, int>& marks) {
    Json file = fabric_to_json(fabric);
    for (const NodeId node : marks.ids()) {
      Json& entry = file["nodes"][node.value];
      entry["id"] = marks[node];
      entry.erase("host");
      add_vertex(entry);
    }
    int position = 0;
    for (const Cable& cable : cables_of(fabric)) {
      Json& entry = file["links"][position++];
      entry["from"] = entry["to"] = nullptr;
      const int vertex = add_vertex(entry);
      const Link& link = fabric.link(cable.link);
      join(vertex, link.from.value, 0);
      join(vertex, link.to.value, link.reverse.valid() ? 0 : 1);
    }
    std::map<std::string, int> hosts;
    for (const NodeId node : marks.ids()) {
      const std::string& host = fabric.node(node).host;
      if (host.empty()) continue;
      if (!hosts.contains(host)) hosts[host] = add_vertex("host");
      join(hosts[host], node.value, 0);
    }
    for (Arcs& arcs : arcs_) std::ranges::sort(arcs);
  }

  /// Returns the stable colouring that colour refinement reaches from the vertices' kinds.
  Colours refined() const { return refined(kinds_); }

  /// Individualises random vertices, refining after each, until all colours differ.
  Colours descend(Colours colours, std::mt19937& random) const {
    for (std::size_t depth = 0; depth < colours.size(); ++depth) {
      const Colours values = sorted(colours);
      const auto shared = std::ranges::adjacent_find(values);
      if (shared == values.end()) break;
      auto skip = random() % std::ranges::count(values, *shared);
      const auto chosen = std::ranges::find_if(
          colours, [&](std::uint64_t colour) { return colour == *shared && skip-- == 0; });
      *chosen = mix(*chosen, depth);
      colours = refined(std::move(colours));
    }
    return colours;
  }

  bool is_automorphism(const std::vector<int>& image) const {
    for (std::size_t vertex = 0; vertex < image.size(); ++vertex) {
      Arcs moved = arcs_[vertex];
      for (auto& arc : moved) arc.first = image[arc.first];
      std::ranges::sort(moved);
      if (kinds_[vertex] != kinds_[image[vertex]] || moved != arcs_[image[vertex]]) return false;
    }
    return true;
  }

 private:
  using Arcs = std::vector<std::pair<int, int>>;  // neighbours and labels

  int add_vertex(const Json& kind) {
    const std::string text = json_text(kind);
    kinds_.push_back(known_kinds_.emplace(text, known_kinds_.size()).first->second);
    arcs_.emplace_back();
    return static_cast<int>(kinds_.size()) - 1;
  }

  void join(int a, int b, int label) {
    arcs_[a].emplace_back(b, label);
    arcs_[b].emplace_back(a, label);
  }

  Colours refined(Colours colours) const {
    for (std::size_t before = 0, count = distinct(colours); count > before;) {
      Colours next(colours.size());
      for (std::size_t vertex = 0; vertex < colours.size(); ++vertex) {
        std::uint64_t around = 0;
        for (const auto& [other, label] : arcs_[vertex]) around += mix(colours[other], label);
        next[vertex] = mix(colours[vertex], around);
      }
      colours = std::move(next);
      before = std::exchange(count, distinct(colours));
    }
    return colours;
  }

  std::map<std::string, std::uint64_t> known_kinds_;
  Colours kinds_;
  std::vector<Arcs> arcs_;
};

std::vector<int> by_colour(const Colours& colours) {
  std::vector<int> order(colours.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int vertex) { return colours[vertex]; });
  return order;
}

}  // namespace

Orbits find_orbits(const Fabric& fabric, const IdVector<NodeId, int>& marks) {
  constexpr int max_idle_descents = 32;
  const ColouredGraph graph(fabric, marks);
  const Colours start = graph.refined();
  boost::disjoint_sets_with_storage<> joined(start.size());
  std::map<Colours, std::vector<int>> first_descents;
  std::mt19937 random(start.size());  // a fixed seed: reports must be repeatable
  std::size_t merges_left = start.size() - distinct(start);  // an upper bound
  for (int idle = 0; idle < max_idle_descents && merges_left > 0; ++idle) {
    const Colours colours = graph.descend(start, random);
    const std::vector<int> order = by_colour(colours);
    const std::vector<int>& first = first_descents.emplace(sorted(colours), order).first->second;
    std::vector<int> image(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) image[first[i]] = order[i];
    if (!graph.is_automorphism(image)) continue;
    for (int vertex = 0; vertex < std::ssize(image); ++vertex) {
      if (joined.find_set(vertex) == joined.find_set(image[vertex])) continue;
      joined.union_set(vertex, image[vertex]);
      --merges_left;
      idle = 0;
    }
  }
  Orbits orbits{{}, std::vector<int>(cables_of(fabric).size())};
  int vertex = 0;
  while (vertex < marks.count()) orbits.nodes.add(joined.find_set(vertex++));
  for (int& label : orbits.cables) label = joined.find_set(vertex++);
  return orbits;
}

}  // namespace collsim
