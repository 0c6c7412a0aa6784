#include "sim/platform/route_graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "sim/platform/junctions.hpp"

namespace collsim::platform {
namespace {

/// A connector is this much wider than the link that it serves, so that edits can speed that up.
constexpr double connector_margin = 100;
/// The margin shrinks to keep the widened links within this sum, well below what a fabric allows.
constexpr double most_widened_bits = 0x1p58;

/// Starts with a vertex for each host, each end of a link and each junction, joined by connectors.
/// Then merges the vertices of each connector that offers no choice.
class GraphBuilder {
 public:
  explicit GraphBuilder(const RouteTable& table) : table_(table) {
    for (const Hop& hop : table.hops)
      total_bits_ += static_cast<double>(hop.bandwidth.bits_per_second);
  }

  RouteGraph run() && {
    const std::vector<Junction> junctions = find_junctions(table_);
    merged_into_.resize((2 * table_.hops.size()) + junctions.size());
    std::iota(merged_into_.begin(), merged_into_.end(), 0);
    for (int vertex = 2 * hop_count(); const Junction& junction : junctions)
      connect(junction, vertex++);
    for (int hop = table_.hosts; hop < hop_count(); ++hop) {
      if (is_free(hop)) connectors_.emplace_back(tail(hop), head(hop));
    }
    while (merge_some()) {
    }
    add_nodes();
    add_links();
    add_connectors();
    return std::move(graph_);
  }

 private:
  int hop_count() const { return static_cast<int>(table_.hops.size()); }
  bool is_host(int vertex) const { return vertex < table_.hosts; }
  static int tail(int hop) { return hop; }
  int head(int hop) const { return is_host(hop) ? hop : hop_count() + hop; }
  bool is_free(int hop) const {
    return table_.hops[hop].bandwidth == Bandwidth{} && table_.hops[hop].latency == Seconds{};
  }

  int root(int vertex) {
    while (merged_into_[vertex] != vertex)
      vertex = merged_into_[vertex] = merged_into_[merged_into_[vertex]];
    return vertex;
  }

  void connect(const Junction& junction, int vertex) {
    for (const int hop : junction.from) {
      if (is_host(hop) && std::ranges::count(junction.to, hop) > 0) merged_into_[vertex] = hop;
      connectors_.emplace_back(head(hop), vertex);
    }
    for (const int hop : junction.to) connectors_.emplace_back(vertex, tail(hop));
  }

  /// Removes switches whose only way out, or only way in, is a connector. False if there is none.
  bool merge_some() {
    for (auto& [from, to] : connectors_) std::tie(from, to) = std::pair(root(from), root(to));
    std::erase_if(connectors_, [](const auto& ends) { return ends.first == ends.second; });
    std::ranges::sort(connectors_);
    connectors_.erase(std::ranges::unique(connectors_).begin(), connectors_.end());
    std::vector<int> ways_out(merged_into_.size());
    std::vector<int> ways_in(merged_into_.size());
    const auto count = [&](int from, int to) {
      ++ways_out[from];
      ++ways_in[to];
    };
    for (const auto& [from, to] : connectors_) count(from, to);
    for (int hop = table_.hosts; hop < hop_count(); ++hop) {
      if (!is_free(hop)) count(root(tail(hop)), root(head(hop)));
    }
    bool merged = false;
    const auto merge = [&](int gone, int kept) {
      merged_into_[gone] = kept;
      ways_out[kept] += ways_out[gone] - 1;
      ways_in[kept] += ways_in[gone] - 1;
      merged = true;
    };
    for (const auto& ends : connectors_) {
      const int from = root(ends.first);
      const int to = root(ends.second);
      if (from == to) continue;
      if (!is_host(from) && ways_out[from] == 1) {
        merge(from, to);
      } else if (!is_host(to) && ways_in[to] == 1) {
        merge(to, from);
      }
    }
    return merged;
  }

  NodeId add_switch(std::string name) {
    while (!names_.insert(name).second) name += '_';
    return graph_.fabric.add_node({name, NodeKind::network_switch});
  }

  void name_vertex(int vertex, const std::string& name) {
    if (!nodes_[root(vertex)].valid()) nodes_[root(vertex)] = add_switch(name);
  }

  /// The ends of a shared link are named after it. Other switches are numbered.
  void add_nodes() {
    nodes_.resize(merged_into_.size());
    for (int host = 0; host < table_.hosts; ++host) {
      names_.insert(table_.hops[host].name);
      nodes_[host] = graph_.fabric.add_node({table_.hops[host].name});
    }
    for (int hop = table_.hosts; hop < hop_count(); ++hop) {
      if (table_.hops[hop].is_direction || is_free(hop)) continue;
      name_vertex(tail(hop), table_.hops[hop].name + ".in");
      name_vertex(head(hop), table_.hops[hop].name + ".out");
    }
    int switches = 0;
    for (int vertex = 0; vertex < std::ssize(nodes_); ++vertex) {
      const bool is_spare = vertex >= hop_count() && vertex < hop_count() + table_.hosts;
      if (!is_spare && !nodes_[root(vertex)].valid())
        name_vertex(vertex, fmt::format("switch{}", switches++));
    }
  }

  NodeId node(int vertex) { return nodes_[root(vertex)]; }

  /// More than all the links can carry together.
  Bandwidth unlimited() const { return widened(Bandwidth{1} * total_bits_); }

  Bandwidth widened(Bandwidth bandwidth) const {
    const double margin =
        std::clamp(std::floor(most_widened_bits / total_bits_), 1.0, connector_margin);
    return std::min(bandwidth * margin, max_bandwidth);
  }

  void add_links() {
    Fabric& fabric = graph_.fabric;
    const Bandwidth no_limit = unlimited();
    graph_.links.resize(table_.hops.size());
    for (int index = table_.hosts; index < hop_count(); ++index) {
      if (is_free(index) || graph_.links[index].valid()) continue;
      const Hop& hop = table_.hops[index];
      const Wire wire{hop.bandwidth == Bandwidth{} ? no_limit : hop.bandwidth, hop.latency, "net"};
      const NodeId from = node(tail(index));
      NodeId to = node(head(index));
      if (from == to) {  // some routes cross the link, and others skip it
        to = add_switch(hop.name + ".out");
        fabric.add_one_way_link(to, from, connector(widened(wire.bandwidth)));
      }
      graph_.links[index] = LinkId(fabric.links().size());
      if (hop.reverse >= 0 && node(tail(hop.reverse)) == to && node(head(hop.reverse)) == from &&
          table_.hops[hop.reverse].bandwidth == hop.bandwidth &&
          table_.hops[hop.reverse].latency == hop.latency) {
        fabric.add_link(from, to, wire);
        graph_.links[hop.reverse] = fabric.link(graph_.links[index]).reverse;
      } else {
        fabric.add_one_way_link(from, to, wire);
      }
    }
  }

  static Wire connector(Bandwidth bandwidth) {
    return {bandwidth, {}, std::string(connector_class)};
  }

  /// By node, the most that can leave it or, backward, enter it; 0 for a host, and for a node with
  /// a connector on that side.
  IdVector<NodeId, Bandwidth> most_through(Direction direction) {
    const Fabric& fabric = graph_.fabric;
    IdVector<NodeId, Bandwidth> most(fabric.nodes().size());
    for (const NodeId id : most.ids()) {
      if (!is_host(id.value))
        most[id] = std::min(fabric.bandwidth_at(id, direction), max_bandwidth);
    }
    for (const auto& [from, to] : connectors_)
      most[node(direction == Direction::forward ? from : to)] = {};
    return most;
  }

  void add_connectors() {
    const IdVector<NodeId, Bandwidth> most_in = most_through(Direction::backward);
    const IdVector<NodeId, Bandwidth> most_out = most_through(Direction::forward);
    const Bandwidth no_limit = unlimited();
    for (const auto& [from, to] : connectors_) {
      Bandwidth bandwidth = no_limit;
      for (const Bandwidth most : {most_in[node(from)], most_out[node(to)]}) {
        if (most > Bandwidth{}) bandwidth = std::min(bandwidth, widened(most));
      }
      graph_.fabric.add_one_way_link(node(from), node(to), connector(bandwidth));
    }
  }

  const RouteTable& table_;
  double total_bits_ = 0;  ///< the bandwidth of all hops together
  /// Indexed by vertex: hosts, link sources, one unused slot for each host, link destinations,
  /// junctions.
  std::vector<int> merged_into_;
  std::vector<NodeId> nodes_;
  std::vector<std::pair<int, int>> connectors_;
  std::unordered_set<std::string> names_;
  RouteGraph graph_;
};

}  // namespace

RouteGraph make_route_graph(const RouteTable& table) {
  return GraphBuilder(table).run();
}

}  // namespace collsim::platform
