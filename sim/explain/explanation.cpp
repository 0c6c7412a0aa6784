#include "sim/explain/explanation.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "topologies/routing/striping.hpp"

namespace collsim {

std::vector<int> critical_chain(const Timeline& timeline, int job) {
  std::vector<int> chain;
  for (int at = timeline.jobs[job].last_activity; at >= 0; at = timeline.activities[at].cause)
    chain.push_back(at);
  std::ranges::reverse(chain);
  return chain;
}

CriticalPath critical_path(const Timeline& timeline, int job) {
  CriticalPath path{.software = timeline.jobs[job].launch};
  for (const int index : critical_chain(timeline, job)) {
    const Activity& activity = timeline.activities[index];
    const Seconds elapsed = activity.end - activity.start;
    switch (activity.kind) {
      case ActivityKind::reduction:
      case ActivityKind::copy:
        path.reduction += elapsed;
        break;
      case ActivityKind::overhead:
        path.software += elapsed;
        break;
      case ActivityKind::flight:
        path.latency += elapsed;
        break;
      case ActivityKind::transfer: {
        // A delay as small as the clock's rounding error is not contention.
        const bool contended = elapsed - activity.unhindered > activity.end * 1e-11;
        const Seconds uncontended = contended ? activity.unhindered : elapsed;
        path.transfer += uncontended;
        path.contention += elapsed - uncontended;
        ++path.messages;
      }
    }
  }
  path.latency += path.software;
  return path;
}

IdVector<LinkId, Bytes> bytes_by_link(const Timeline& timeline, std::span<const Job> jobs,
                                      const Fabric& fabric) {
  const Striping striping(fabric);
  std::map<const Path*, double> sent;
  for (const Activity& activity : timeline.activities) {
    if (activity.kind != ActivityKind::transfer) continue;
    const Path* path = &jobs[activity.job].schedule->connections[activity.connection].path;
    sent[path] += static_cast<double>(activity.bytes.count);
  }
  IdVector<LinkId, Bytes> bytes(fabric.links().size());
  for (const auto& [path, total] : sent) {
    for (const auto [link, share] : striping.link_shares(*path))
      bytes[link].count += std::llround(share * total);
  }
  return bytes;
}

double LinkTraffic::utilisation(const Fabric& fabric, LinkId link) const {
  return duration > Seconds{} ? (bytes[link] / fabric.link(link).bandwidth) / duration : 0;
}

std::vector<LinkId> LinkTraffic::busiest(const Fabric& fabric) const {
  std::vector<LinkId> links;
  for (const LinkId link : bytes.ids()) {
    if (bytes[link].count > 0) links.push_back(link);
  }
  std::ranges::sort(links, {},
                    [&](LinkId link) { return std::pair(-utilisation(fabric, link), link); });
  return links;
}

std::vector<LinkId> LinkTraffic::idle_links() const {
  std::vector<LinkId> links;
  for (const LinkId link : bytes.ids()) {
    if (bytes[link].count == 0) links.push_back(link);
  }
  return links;
}

std::vector<NodeId> LinkTraffic::idle_nodes(const Fabric& fabric, NodeKind kind) const {
  NodeSet used(fabric.nodes().size(), false);
  for (const LinkId link : bytes.ids()) {
    if (bytes[link].count > 0) used[fabric.link(link).from] = used[fabric.link(link).to] = true;
  }
  std::vector<NodeId> nodes;
  for (const NodeId node : used.ids()) {
    if (!used[node] && fabric.node(node).kind == kind) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace collsim
