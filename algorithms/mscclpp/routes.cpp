#include "algorithms/mscclpp/routes.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <map>

#include "algorithms/layout/rerouting.hpp"
#include "base/error.hpp"
#include "topologies/routing/routing.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim::mscclpp {
namespace {

/// A fabric in which no GPU forwards: the links into each GPU end at a copy of it.
struct FabricWithoutRelays {
  Fabric fabric;
  IdVector<NodeId, NodeId> receiver;
  IdVector<LinkId, LinkId> real_link;

  explicit FabricWithoutRelays(const Problem& problem) {
    const Fabric& whole = problem.fabric();
    for (const Node& node : whole.nodes()) receiver.add(add_node(node.kind));
    for (const NodeId gpu : whole.gpus()) receiver[gpu] = add_node(NodeKind::cpu);
    for (const LinkId id : whole.links().ids()) {
      if (!problem.may_use(id)) continue;
      fabric.add_one_way_link(whole.link(id).from, receiver[whole.link(id).to], whole.link(id));
      real_link.add(id);
    }
  }
  NodeId add_node(NodeKind kind) {
    return fabric.add_node({std::to_string(fabric.nodes().size()), kind});
  }
};

}  // namespace

IdVector<Rank, int> boxes_of(const Problem& problem) {
  const Fabric& fabric = problem.fabric();
  boost::disjoint_sets_with_storage<> joined(fabric.nodes().size());
  for (const Link& link : fabric.links()) {
    if (is_gpu_link_class(link.link_class)) joined.union_set(link.from.value, link.to.value);
  }
  std::map<std::string, NodeId> first_of_host;
  for (const NodeId gpu : fabric.gpus()) {
    if (const std::string& host = fabric.node(gpu).host; !host.empty())
      joined.union_set(first_of_host.try_emplace(host, gpu).first->second.value, gpu.value);
  }
  IdVector<Rank, int> boxes;
  for (const NodeId gpu : problem.nodes()) boxes.add(static_cast<int>(joined.find_set(gpu.value)));
  return boxes;
}

void route_directly(Schedule& schedule, const Problem& problem) {
  constexpr double signal_volume = 1e-6;
  const IdVector<ConnectionId, double> chunks = chunks_sent(schedule);
  std::map<std::pair<NodeId, NodeId>, double> volumes;
  const auto ends_of = [&](const Connection& connection) {
    return std::pair(problem.node(connection.from), problem.node(connection.to));
  };
  for (const ConnectionId id : chunks.ids()) {
    if (schedule.connections[id].path.empty())
      volumes[ends_of(schedule.connections[id])] += chunks[id] + signal_volume;
  }

  const FabricWithoutRelays split(problem);
  std::vector<Demand> direct;
  std::vector<Demand> relayed;
  std::vector<std::pair<NodeId, NodeId>> direct_ends;
  std::map<NodeId, NodeSet> reach;
  for (const auto& [ends, volume] : volumes) {
    NodeSet& reached = reach[ends.first];
    if (reached.empty()) reached = reachable(split.fabric, ends.first, Direction::forward);
    if (reached[split.receiver[ends.second]]) {
      direct.push_back({ends.first, split.receiver[ends.second], volume});
      direct_ends.push_back(ends);
    } else if (const Node& gpu = problem.fabric().node(ends.first); !gpu.model.empty()) {
      throw InputError(
          "it has a channel from {} to {}, but only other GPUs join those, and a channel does not "
          "relay",
          gpu.id, problem.fabric().node(ends.second).id);
    } else {
      relayed.push_back({ends.first, ends.second, volume});
    }
  }

  std::map<std::pair<NodeId, NodeId>, Path> paths;
  for (std::size_t next = 0; Path & path : Router(split.fabric).route(direct)) {
    for (LinkId& link : path) link = split.real_link[link];
    paths[direct_ends[next++]] = std::move(path);
  }
  for (std::size_t next = 0;
       Path & path : Router(problem.fabric(), problem.barred()).route(relayed)) {
    paths[{relayed[next].from, relayed[next].to}] = std::move(path);
    ++next;
  }
  for (Connection& connection : schedule.connections) {
    if (connection.path.empty()) connection.path = paths.at(ends_of(connection));
  }
}

}  // namespace collsim::mscclpp
