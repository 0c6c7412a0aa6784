#include "algorithms/layout/sized_routing.hpp"

#include <algorithm>

#include "algorithms/layout/rerouting.hpp"
#include "topologies/graph/path_finder.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {
namespace {

/// Models a connection's time as its path's latency, plus the time that the path's busiest link
/// needs for its whole load.
class SizedRouter {
 public:
  explicit SizedRouter(const Problem& problem)
      : problem_(problem),
        fabric_(problem.fabric()),
        striping_(fabric_),
        finder_(fabric_),
        bytes_(fabric_.links().size(), 0.0) {
    for (const LinkId link : fabric_.links().ids())
      widths_.add(striping_.pooled(link).bandwidth.bytes_per_second());
  }

  /// Adds load to a path. A negative `bytes` removes load.
  void add(const Path& path, double bytes) {
    for (const LinkId link : path) bytes_[striping_.lead(link)] += bytes;
  }

  /// Tries the lowest-latency path and then ever less busy ones, until latency alone rules them
  /// out. Returns true if `path` changed.
  bool improve(Path& path, double bytes) {
    constexpr double worth_a_move = 0.98;
    const NodeId from = fabric_.link(path.front()).from;
    const NodeId to = fabric_.link(path.back()).to;
    add(path, -bytes);
    double to_beat = (fabric_.latency(path).count() + busiest(path, bytes)) * worth_a_move;
    bool moved = false;
    for (double limit = to_beat;;) {
      Path other = finder_.cheapest(from, to, [&](LinkId link) {
        constexpr double tie_breaker = 1e-6;
        const double wait = busy(link, bytes);
        return wait < limit && problem_.may_use(link)
                   ? fabric_.link(link).latency.count() + (tie_breaker * wait)
                   : PathFinder::barred;
      });
      if (other.empty()) break;
      const double latency = fabric_.latency(other).count();
      const double wait = busiest(other, bytes);
      if (latency + wait < to_beat) {
        to_beat = latency + wait;
        path = std::move(other);
        moved = true;
      }
      limit = std::min(wait, to_beat - latency);
    }
    add(path, bytes);
    return moved;
  }

 private:
  double busy(LinkId link, double more) const {
    return (bytes_[striping_.lead(link)] + more) / widths_[link];
  }
  double busiest(const Path& path, double more) const {
    double most = 0;
    for (const LinkId link : path) most = std::max(most, busy(link, more));
    return most;
  }

  const Problem& problem_;
  const Fabric& fabric_;
  Striping striping_;
  PathFinder finder_;
  IdVector<LinkId, double> widths_;
  // Load of each pool of parallel links, stored at its lead link.
  IdVector<LinkId, double> bytes_;
};

}  // namespace

bool route_for_size(Schedule& schedule, const Problem& problem, Bytes size) {
  constexpr int max_passes = 8;
  const IdVector<ConnectionId, double> bytes = bytes_sent(schedule, size);
  SizedRouter router(problem);
  for (const ConnectionId id : bytes.ids()) router.add(schedule.connections[id].path, bytes[id]);
  int passes = 0;
  for (; passes < max_passes; ++passes) {
    bool moved = false;
    for (const ConnectionId id : bytes.ids()) {
      Path& path = schedule.connections[id].path;
      if (bytes[id] > 0 && router.improve(path, bytes[id])) moved = true;
    }
    if (!moved) break;
  }
  return passes > 0;
}

}  // namespace collsim
