#include "sim/platform/route_check.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "topologies/graph/path_finder.hpp"
#include "topologies/routing/routing.hpp"

namespace collsim::platform {
namespace {

/// The budget of each check: its number of path searches times the fabric's number of links.
constexpr std::int64_t search_budget = 20'000'000;

class RouteChecker {
 public:
  RouteChecker(const RouteTable& table, const RouteGraph& graph)
      : table_(table),
        graph_(graph),
        fabric_(graph.fabric),
        finder_(fabric_),
        searches_(std::max<std::int64_t>(16, search_budget / (fabric_.links().count() + 1000))) {
    for (const Link& link : fabric_.links()) is_connector_.add(link.link_class == connector_class);
  }

  std::vector<std::string> run() && {
    Router router(fabric_);
    const std::vector<int> routes = sample();
    int unlike = 0;
    double worst = 1 + 1e-9;
    std::string example;
    bool differs = false;
    for (const int route : routes) {
      const Demand demand = ends_of(route);
      const Path theirs = links_of(route);
      require_path(demand, theirs);
      Path ours = router.route({&demand, 1}).front();
      std::erase_if(ours, [&](LinkId link) { return is_connector_[link]; });
      if (ours.empty()) throw mismatch(demand);
      differs = differs || ours != theirs;
      const double ratio = disparity(ours, theirs);
      if (ratio > 1 + 1e-9) ++unlike;
      if (ratio > worst) {
        worst = ratio;
        example = fmt::format("{} has {}, where SimGrid has {}", describe(demand), describe(ours),
                              describe(theirs));
      }
    }
    if (unlike > 0) {
      return {fmt::format(
          "collsim chooses its own paths, also through hosts, so times will differ from SimGrid's: "
          "{} of {} routes checked change, and the one {}",
          unlike, routes.size(), example)};
    }
    if (!differs && !has_other_paths()) return {};
    return {
        "collsim chooses its own paths, so flows may share other links than on the platform's "
        "fixed routes"};
  }

 private:
  std::vector<int> sample() const {
    std::vector<int> routes;
    const int count = table_.routes.count();
    std::minstd_rand random;  // with no seed, so that the sample never varies
    // Half are from among the representatives, whose routes are the ones between clusters.
    for (int i = 0; i < std::min<std::int64_t>(count, searches_); ++i) {
      const int among = i % 2 == 0 ? count : table_.representative_routes;
      routes.push_back(count <= searches_ ? i : static_cast<int>(random() % among));
    }
    return routes;
  }

  Demand ends_of(int route) const {
    const std::span<const int> hops = table_.routes[route];
    return {fabric_.gpus()[hops.front()], fabric_.gpus()[hops.back()]};
  }

  Path links_of(int route) const {
    Path links;
    for (const int hop : table_.routes[route]) {
      if (graph_.links[hop].valid()) links.push_back(graph_.links[hop]);
    }
    return links;
  }

  template <class IsOpen>
  bool reaches(NodeId from, NodeId to, const IsOpen& is_open) {
    const auto price = [&](LinkId link) { return is_open(link) ? 1 : PathFinder::barred; };
    return from == to || !finder_.cheapest(from, to, price).empty();
  }

  RunError mismatch(const Demand& demand) const {
    return RunError("collsim could not make a path of the route {}", describe(demand));
  }

  /// Only connectors may lie between the route's links.
  void require_path(const Demand& demand, const Path& links) {
    const auto is_connector = [&](LinkId link) -> bool { return is_connector_[link]; };
    NodeId at = demand.from;
    for (const LinkId link : links) {
      if (!reaches(at, fabric_.link(link).from, is_connector)) throw mismatch(demand);
      at = fabric_.link(link).to;
    }
    if (!reaches(at, demand.to, is_connector)) throw mismatch(demand);
  }

  /// True if some route has an alternative path, or if the budget of searches runs out. Each link
  /// is tested only on the first route that crosses it.
  bool has_other_paths() {
    IdVector<LinkId, bool> is_tried(fabric_.links().size(), false);
    std::int64_t searches = 0;
    for (int route = 0; route < table_.representative_routes; ++route) {
      const Demand demand = ends_of(route);
      for (const LinkId avoided : links_of(route)) {
        if (is_tried[avoided]) continue;
        is_tried[avoided] = true;
        if (++searches > searches_ ||
            reaches(demand.from, demand.to, [&](LinkId link) { return link != avoided; })) {
          return true;
        }
      }
    }
    return false;
  }

  Bandwidth narrowest(const Path& path) const {
    Bandwidth least = max_bandwidth;
    for (const LinkId link : path) least = std::min(least, fabric_.link(link).bandwidth);
    return least;
  }

  /// The factor, of at least 1, by which two paths differ in latency or in bandwidth.
  double disparity(const Path& one, const Path& other) const {
    const auto factor = [](double a, double b) { return a == b ? 1 : std::max(a / b, b / a); };
    return std::max(factor(fabric_.latency(one).count(), fabric_.latency(other).count()),
                    factor(narrowest(one).bytes_per_second(), narrowest(other).bytes_per_second()));
  }

  std::string describe(const Demand& demand) const {
    return fmt::format("from {} to {}", fabric_.node(demand.from).id, fabric_.node(demand.to).id);
  }

  std::string describe(const Path& path) const {
    return fmt::format("{:.6g} us and {:.6g} GB/s", microseconds(fabric_.latency(path)),
                       narrowest(path).gigabytes_per_second());
  }

  const RouteTable& table_;
  const RouteGraph& graph_;
  const Fabric& fabric_;
  PathFinder finder_;
  std::int64_t searches_;
  IdVector<LinkId, bool> is_connector_;
};

}  // namespace

std::vector<std::string> check_routes(const RouteTable& table, const RouteGraph& graph) {
  return RouteChecker(table, graph).run();
}

}  // namespace collsim::platform
