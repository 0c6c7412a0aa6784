#include "topologies/routing/routing.hpp"

#include <boost/container/small_vector.hpp>
#include <cmath>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "topologies/routing/outsiders.hpp"

namespace collsim {

Router::Router(const Fabric& fabric, const NodeSet& barred)
    : fabric_(&fabric), finder_(fabric), two_way_(fabric), destinations_(fabric.nodes().size()) {
  for (const Link& link : fabric.links()) {
    slowness_.add(is_open(link, barred) ? 1 / link.bandwidth.bytes_per_second()
                                        : PathFinder::barred);
    // A length is whole nanoseconds plus one for the hop, so that equal paths tie exactly.
    length_.add(std::round(link.latency.count() * 1e9) + 1);
  }
}

const Router::Labels& Router::slowness_to(NodeId to) {
  Labels& labels = destinations_[to].slowness;
  if (labels.empty()) {
    labels = finder_.costs_from(to, Direction::backward, [&](double cost, LinkId link) {
      return std::max(cost, slowness_[link]);
    });
  }
  return labels;
}

const Router::Ways& Router::ways_to(NodeId to, double slowest) {
  auto& known = destinations_[to].ways;
  for (const auto& [allowed, ways] : known) {
    if (allowed == slowest) return ways;
  }
  const Labels& left = finder_.costs_from(to, Direction::backward, [&](double cost, LinkId link) {
    return slowness_[link] <= slowest ? cost + length_[link] : PathFinder::barred;
  });
  Ways ways;
  for (const NodeId node : left.ids()) {
    for (const LinkId link : fabric_->links_at(node, Direction::forward)) {
      if (left[node] == left[fabric_->link(link).to] + length_[link] && slowness_[link] <= slowest)
        ways.push(link);
    }
    ways.close();
  }
  ++cached_ways_;
  return known.emplace_back(slowest, std::move(ways)).second;
}

template <class Links>
Path Router::least_loaded(const Demand& demand, double slowest, const LinkLoads& loads,
                          const Links& ways_at) {
  // Fast path: most demands have only one candidate path.
  boost::container::small_vector<LinkId, 8> forced;
  NodeId at = demand.from;
  for (; at != demand.to && ways_at(at).size() == 1; at = fabric_->link(forced.back()).to)
    forced.push_back(ways_at(at).front());
  if (at == demand.to) return {forced.begin(), forced.end()};

  finder_.search(
      {&demand.from, 1}, Direction::forward,
      [&](double cost, LinkId link) {
        return cost + loads.price(link, demand.volume, demand.volume * slowest);
      },
      [&](NodeId node) { return node == demand.to; }, ways_at);
  return finder_.reached(demand.to) ? finder_.path_to(demand.to) : Path();
}

Path Router::widest_shortest(const Demand& demand, const LinkLoads& loads) {
  constexpr std::size_t most_cached_labels = 16'000'000;
  Destination& destination = destinations_[demand.to];
  const bool tabled =
      !destination.ways.empty() || (destination.work > fabric_->links().size() / 2 &&
                                    cached_ways_ * destinations_.size() < most_cached_labels);
  const std::uint64_t work_before = two_way_.work();
  const double slowest = tabled ? slowness_to(demand.to)[demand.from]
                                : two_way_.least_slowness(demand.from, demand.to, slowness_);
  if (slowest == PathFinder::barred) {
    throw InputError("no path leads from {} to {}", fabric_->node(demand.from).id,
                     fabric_->node(demand.to).id);
  }
  if (tabled) {
    const Ways& ways = ways_to(demand.to, slowest);
    return least_loaded(demand, slowest, loads, [&](NodeId node) { return ways[node.value]; });
  }
  const std::vector<LinkId> ways =
      two_way_.shortest_ways(demand.from, demand.to, slowness_, slowest, length_);
  destination.work += two_way_.work() - work_before;
  return least_loaded(demand, slowest, loads, [&](NodeId node) {
    return std::span<const LinkId>(std::ranges::equal_range(
        ways, node, {}, [&](LinkId id) { return fabric_->link(id).from; }));
  });
}

// Returns a lower bound on the busiest link's time. Under any routing, each demand crosses a link
// as slow as the bottleneck of its widest path, and all of a node's demands leave by that node's
// links.
double Router::least_busiest(std::span<const Demand> demands,
                             const std::vector<Path>& paths) const {
  double least = 0;
  std::map<NodeId, double> sent;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    for (const LinkId link : paths[i]) least = std::max(least, demands[i].volume * slowness_[link]);
    if (!paths[i].empty()) sent[demands[i].from] += demands[i].volume;
  }
  for (const auto& [node, volume] : sent)
    least = std::max(least,
                     volume / fabric_->bandwidth_at(node, Direction::forward).bytes_per_second());
  return least;
}

// Rip-up and reroute: moves each demand in turn to its cheapest path. Keeps the result only if the
// busiest link gains enough to be worth a detour.
void Router::relieve(std::span<const Demand> demands, std::span<const int> order, LinkLoads& loads,
                     std::vector<Path>& paths) {
  constexpr int most_passes = 12;
  constexpr std::uint64_t most_work = 60'000'000;
  constexpr double worth_a_detour = 0.98;
  constexpr double hop_price = 1e-3;  // relative to a full-speed share of the busiest link

  double to_beat = loads.busiest() * worth_a_detour;
  if (least_busiest(demands, paths) >= to_beat) return;
  std::vector<Path> trial = paths;
  const std::uint64_t last_work = finder_.work() + most_work;
  for (int pass = 0, moved = 1; pass < most_passes && moved > 0; ++pass) {
    moved = 0;
    const double scale = loads.busiest();
    for (const int index : order) {
      if (finder_.work() > last_work) break;
      const Demand& demand = demands[index];
      double share = 0;
      for (const LinkId link : trial[index]) {
        share = std::max(share, demand.volume * slowness_[link] / scale);
      }
      loads.add(trial[index], -demand.volume);
      const auto price = [&](LinkId link) {
        if (slowness_[link] == PathFinder::barred) return PathFinder::barred;
        return loads.price(link, demand.volume, scale) + (hop_price * share);
      };
      const auto total = [&](const Path& path) {
        return std::transform_reduce(path.begin(), path.end(), 0.0, std::plus<>(), price);
      };
      Path better = finder_.cheapest(demand.from, demand.to, price);
      if (total(better) < total(trial[index]) * (1 - 1e-6)) {
        trial[index] = std::move(better);
        ++moved;
      }
      loads.add(trial[index], demand.volume);
    }
    if (const double busiest = loads.busiest(); busiest < to_beat) {
      paths = trial;
      to_beat = busiest * (1 + 1e-9);
    }
  }
}

std::vector<Path> Router::route(std::span<const Demand> demands,
                                std::optional<LinkLoads> background) {
  const bool may_share_links = demands.size() > 1 || (background && background->busiest() > 0);
  std::vector<int> order(demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) { return std::pair(-demands[index].volume, index); });
  std::vector<Path> paths(demands.size());
  LinkLoads loads = background ? *std::move(background) : LinkLoads(*fabric_);
  for (const int index : order) {
    paths[index] = widest_shortest(demands[index], loads);
    loads.add(paths[index], demands[index].volume);
  }
  if (may_share_links) relieve(demands, order, loads, paths);
  return paths;
}

}  // namespace collsim
