#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/id.hpp"
#include "base/limits.hpp"
#include "base/units.hpp"

namespace collsim {

using NodeId = Id<struct NodeTag>;
using LinkId = Id<struct LinkTag>;

/// Links from a source to a destination. A list of nodes could not tell parallel links apart.
using Path = std::vector<LinkId>;

enum class NodeKind : std::uint8_t { gpu, network_switch, nic, cpu };
std::string to_string(NodeKind kind);
NodeKind parse_node_kind(std::string_view text);

struct Node {
  std::string id;
  NodeKind kind = NodeKind::gpu;
  std::string host{};    ///< empty if not known
  std::string model{};   ///< of a GPU, such as "h100"; empty if not known
  Bandwidth port{};      ///< of a NIC that has no network yet; 0 if not known
  bool reduces = false;  ///< whether a switch can reduce and multicast
  int sms = 0;           ///< of a GPU that may have fewer than its model; else 0
};

/// What a link is made of, apart from its ends.
struct Wire {
  Bandwidth bandwidth;
  Seconds latency{};
  std::string link_class{};
};

/// One direction of a link.
struct Link : Wire {
  NodeId from;
  NodeId to;
  LinkId reverse;  ///< the other direction, unless the link is one-way
};

/// Whether links are followed as they point, or against their direction.
enum class Direction : std::uint8_t { forward, backward };

constexpr Direction opposite(Direction direction) {
  return direction == Direction::forward ? Direction::backward : Direction::forward;
}

/// A directed multigraph of GPUs and the nodes that forward between them.
class Fabric {
 public:
  static constexpr int max_nodes = limits::nodes.most;
  static constexpr int max_links = limits::links.most;

  NodeId add_node(Node node);
  LinkId add_one_way_link(NodeId from, NodeId to, const Wire& wire);
  /// Adds both directions, each with the wire's full bandwidth.
  void add_link(NodeId a, NodeId b, const Wire& wire);

  void let_reduce(NodeId network_switch) { nodes_[network_switch].reduces = true; }
  /// Adds to `assumptions`, unless it is there.
  void assume(const std::string& sentence);

  /// The node with this id; an InputError if there is none.
  NodeId find(const std::string& id) const;

  const IdVector<NodeId, Node>& nodes() const { return nodes_; }
  const IdVector<LinkId, Link>& links() const { return links_; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  const Link& link(LinkId id) const { return links_[id]; }
  /// In the order of their global ranks.
  const std::vector<NodeId>& gpus() const { return gpus_; }

  /// The links that leave a node or, backward, those that enter it.
  const std::vector<LinkId>& links_at(NodeId node, Direction direction) const {
    return direction == Direction::forward ? leaving_[node] : entering_[node];
  }
  /// Where a link leads when followed in `direction`.
  NodeId far_end(LinkId id, Direction direction) const {
    return direction == Direction::forward ? links_[id].to : links_[id].from;
  }
  Bandwidth bandwidth_at(NodeId node, Direction direction) const;
  Seconds latency(const Path& path) const;

  /// What its reader had to assume, a sentence each.
  std::vector<std::string> assumptions;
  /// The edits that made it, as they were written. See edits.hpp.
  std::vector<std::string> edits;
  /// The ranks, ascending, whose GPUs those edits removed.
  std::vector<int> failed_ranks;
  /// If set, switches choose among equal paths by a hash with this seed.
  std::optional<int> ecmp_seed;
  /// Removes all nodes and links, and keeps what is said of the fabric as a whole.
  void clear_graph();

 private:
  IdVector<NodeId, Node> nodes_;
  IdVector<LinkId, Link> links_;
  IdVector<NodeId, std::vector<LinkId>> leaving_;
  IdVector<NodeId, std::vector<LinkId>> entering_;
  std::vector<NodeId> gpus_;
  std::unordered_map<std::string, NodeId> by_id_;
  std::int64_t total_bits_per_second_ = 0;
};

/// A set of a fabric's nodes.
using NodeSet = IdVector<NodeId, bool>;

/// The nodes that `start` can reach or, backward, that can reach it.
NodeSet reachable(const Fabric& fabric, NodeId start, Direction direction);

/// Throws an InputError that names the `gpus` that `start` cannot reach or, backward, that cannot
/// reach it.
void require_paths(const Fabric& fabric, NodeId start, const std::vector<NodeId>& gpus,
                   Direction direction);

}  // namespace collsim
