#include "topologies/routing.hpp"

#include <cmath>
#include <numeric>

#include "topologies/error.hpp"

namespace collsim {

double Router::slowness(LinkId link) const {
  return 1 / fabric_->link(link).bandwidth.bytes_per_second();
}

// Whole nanoseconds and one for the hop, so that equal paths have exactly equal lengths.
double Router::length(LinkId link) const {
  return std::round(fabric_->link(link).latency.count() * 1e9) + 1;
}

const Router::Labels& Router::slowness_to(NodeId to) {
  Labels& labels = slowness_to_[to];
  if (labels.empty()) {
    labels = finder_.costs_from(to, Direction::backward, [&](double cost, LinkId link) {
      return std::max(cost, slowness(link));
    });
  }
  return labels;
}

const Router::Labels& Router::length_to(NodeId to, double slowest) {
  Labels& labels = length_to_[{to, slowest}];
  if (labels.empty()) {
    labels = finder_.costs_from(to, Direction::backward, [&](double cost, LinkId link) {
      return slowness(link) <= slowest ? cost + length(link) : PathFinder::barred;
    });
  }
  return labels;
}

std::vector<Path> Router::widest_shortest(std::span<const Demand> demands,
                                          std::span<const int> order, LinkLoads loads) {
  constexpr std::size_t most_cached_labels = 16'000'000;
  std::vector<Path> paths(demands.size());
  for (const int index : order) {
    const Demand& demand = demands[index];
    if (length_to_.size() * fabric_->nodes().size() > most_cached_labels) {
      slowness_to_.clear();
      length_to_.clear();
    }
    const double slowest = slowness_to(demand.to)[demand.from];
    if (slowest == PathFinder::barred) {
      throw InputError("no path leads from {} to {}", fabric_->node(demand.from).id,
                       fabric_->node(demand.to).id);
    }
    const Labels& left = length_to(demand.to, slowest);
    paths[index] = finder_.cheapest(demand.from, demand.to, [&](LinkId id) {
      const Link& link = fabric_->link(id);
      const bool on_the_way =
          left[link.from] == left[link.to] + length(id) && slowness(id) <= slowest;
      return on_the_way ? loads.price(id, demand.volume, demand.volume * slowest)
                        : PathFinder::barred;
    });
    loads.add(paths[index], demand.volume);
  }
  return paths;
}

// Takes each demand up in turn and lays it down on its cheapest path, and keeps the outcome only
// if the busiest link gains enough to be worth a detour.
void Router::relieve(std::span<const Demand> demands, std::span<const int> order, LinkLoads loads,
                     std::vector<Path>& paths) {
  constexpr int most_passes = 12;
  constexpr std::uint64_t most_work = 60'000'000;
  constexpr double worth_a_detour = 0.98;
  constexpr double hop_price = 1e-3;  // against a full-speed share of the busiest link

  for (const int index : order) loads.add(paths[index], demands[index].volume);
  double to_beat = loads.busiest() * worth_a_detour;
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
        share = std::max(share, demand.volume * slowness(link) / scale);
      }
      loads.add(trial[index], -demand.volume);
      const auto price = [&](LinkId link) {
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

std::vector<Path> Router::route(std::span<const Demand> demands) {
  return route(demands, LinkLoads(*fabric_));
}

std::vector<Path> Router::route(std::span<const Demand> demands, const LinkLoads& background) {
  std::vector<int> order(demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) { return std::pair(-demands[index].volume, index); });
  std::vector<Path> paths = widest_shortest(demands, order, background);
  if (demands.size() > 1 || background.busiest() > 0) relieve(demands, order, background, paths);
  return paths;
}

}  // namespace collsim
