// Packing rings is a travelling salesman's problem with shared roads. Each ring in turn is taken up
// and laid again at the links' present prices, and links that stay overfull grow dearer: the
// negotiation of McMurchie and Ebeling's PathFinder, 1995.
#include "algorithms/layout/ring_layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "algorithms/layout/tour.hpp"
#include "algorithms/subproblem.hpp"
#include "base/error.hpp"
#include "topologies/graph/min_cut.hpp"
#include "topologies/graph/path_finder.hpp"
#include "topologies/routing/link_loads.hpp"

namespace collsim {
namespace {

constexpr int most_channels = 32;

struct RingSet {
  std::vector<Ring> rings;
  double rate = 0;  ///< bytes a second round all rings together
};

class RingSearch {
 public:
  /// No layout can beat `ceiling`.
  RingSearch(const Problem& problem, int channels, double ceiling)
      : problem_(problem),
        fabric_(problem.fabric()),
        ceiling_(ceiling),
        scale_(channels / ceiling),
        rings_(channels),
        loads_(fabric_),
        finder_(fabric_),
        grudge_(fabric_.links().size(), 1.0),
        rank_at_(problem.ranks_by_node()) {
    double slowest = 1e-12;
    for (const Link& link : fabric_.links()) slowest = std::max(slowest, link.latency.count());
    for (const Link& link : fabric_.links()) toll_.add(1e-3 * (1 + link.latency.count() / slowest));
  }

  RingSet run() {
    constexpr int patience = 500;
    constexpr std::uint64_t most_work = 30'000'000;
    RingSet best;
    for (int idle = 0; idle < patience && best.rate < ceiling_ * (1 - 1e-9); ++idle) {
      for (Ring& ring : rings_) lay(ring);
      const double busiest = loads_.busiest();
      const double rate = static_cast<double>(rings_.size()) / busiest;
      if (rate > best.rate * (1 + 1e-9)) {
        best = {rings_, rate};
        idle = 0;
      }
      if (finder_.work() + tour_work_ > most_work) break;
      for (const LinkId link : grudge_.ids()) {
        const bool in_the_way =
            loads_.busy(link) * best.rate >= static_cast<double>(rings_.size()) * 0.999;
        grudge_[link] = in_the_way ? grudge_[link] * 1.5 : 1 + ((grudge_[link] - 1) * 0.95);
      }
    }
    return best;
  }

 private:
  double price(LinkId link) const {
    return toll_[link] + (grudge_[link] * loads_.price(link, 1, scale_));
  }

  auto extend() const {
    return [this](double cost, LinkId link) { return cost + price(link); };
  }

  /// Goes to the cheapest rank not yet visited, again and again.
  std::vector<Rank> greedy_tour(Rank start) {
    std::vector<Rank> tour{start};
    IdVector<Rank, bool> visited(problem_.ranks(), false);
    visited[start] = true;
    while (std::ssize(tour) < problem_.ranks()) {
      const NodeId next = finder_.search(
          problem_.node(tour.back()), Direction::forward, extend(),
          [&](NodeId node) { return rank_at_[node].valid() && !visited[rank_at_[node]]; });
      tour.push_back(rank_at_[next]);
      visited[tour.back()] = true;
    }
    return tour;
  }

  TourCosts tour_costs() {
    TourCosts costs(problem_.ranks());
    for (const Rank from : costs.ids()) {
      const auto& to = finder_.costs_from(problem_.node(from), Direction::forward, extend());
      for (const NodeId node : problem_.nodes()) costs[from].add(to[node]);
    }
    return costs;
  }

  /// The tour with a random stretch reversed, which improve_tour cannot do or undo.
  std::vector<Rank> kicked(std::vector<Rank> tour) {
    std::ranges::rotate(tour, tour.begin() + static_cast<int>(random_() % tour.size()));
    std::reverse(tour.begin(), tour.begin() + 1 + static_cast<int>(random_() % tour.size()));
    return tour;
  }

  void lay(Ring& ring) {
    constexpr int most_ranks_to_improve = 128;
    constexpr int kicks = 4;
    const int ranks = problem_.ranks();
    for (const Path& path : ring.paths) loads_.add(path, -1);
    std::vector<Rank> tour = greedy_tour(Rank(ring.order.empty() ? 0 : random_() % ranks));
    if (ranks <= most_ranks_to_improve) {
      const TourCosts costs = tour_costs();
      double least = improve_tour(tour, costs);
      const auto try_tour = [&](std::vector<Rank> other) {
        if (other.empty()) return;
        tour_work_ += static_cast<std::uint64_t>(ranks) * ranks * ranks / 8;
        if (const double cost = improve_tour(other, costs); cost < least * (1 - 1e-9)) {
          least = cost;
          tour = std::move(other);
        }
      };
      try_tour(ring.order);
      if (!ring.order.empty()) {
        // On duplex links, a ring leaves room for its own reverse.
        const std::vector<Rank>& other = rings_[random_() % rings_.size()].order;
        try_tour({other.rbegin(), other.rend()});
        for (int kick = 0; kick < kicks; ++kick) try_tour(kicked(tour));
      }
    }
    ring = {std::move(tour), {}};
    for (int i = 0; i < ranks; ++i) {
      ring.paths.push_back(finder_.cheapest(problem_.node(ring.order[i]),
                                            problem_.node(ring.order[(i + 1) % ranks]),
                                            [this](LinkId link) { return price(link); }));
      loads_.add(ring.paths.back(), 1);
    }
  }

  const Problem& problem_;
  const Fabric& fabric_;
  double ceiling_;
  double scale_;
  std::vector<Ring> rings_;
  LinkLoads loads_;
  PathFinder finder_;
  IdVector<LinkId, double> grudge_;
  IdVector<LinkId, double> toll_;  // makes the shorter of two idle paths the cheaper
  IdVector<NodeId, Rank> rank_at_;
  std::mt19937 random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): layouts must be repeatable
  std::uint64_t tour_work_ = 0;
};

/// The most that one ring can carry: the width of the widest links that join all the ranks.
double widest_ring(const Problem& problem) {
  const Fabric& fabric = problem.fabric();
  PathFinder finder(fabric);
  double slowness = 0;
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    const auto& costs =
        finder.costs_from(problem.node(Rank(0)), direction, [&](double cost, LinkId link) {
          return std::max(cost, 1 / fabric.link(link).bandwidth.bytes_per_second());
        });
    for (const NodeId node : problem.nodes()) slowness = std::max(slowness, costs[node]);
  }
  return 1 / slowness;
}

/// Counts of rings that fill the narrowest cut, or some kind of link, with little left over.
std::set<int, std::greater<>> promising_counts(const Fabric& fabric, const Cut& narrowest,
                                               double widest) {
  std::set<double> widths{widest};
  std::int64_t common = 0;
  for (const LinkId link : narrowest.links) {
    common = std::gcd(common, fabric.link(link).bandwidth.bits_per_second);
  }
  widths.insert(Bandwidth{common}.bytes_per_second());
  for (const Link& link : fabric.links())
    widths.insert(std::min(widest, link.bandwidth.bytes_per_second()));
  std::set<int, std::greater<>> counts;
  for (const double width : widths) {
    const double count = narrowest.bandwidth.bytes_per_second() / width;
    for (const double whole : {std::floor(count + 1e-6), std::ceil(count - 1e-6)}) {
      counts.insert(static_cast<int>(std::clamp<double>(whole, 1, most_channels)));
    }
  }
  return counts;
}

/// The rate at which `channels` equal rings would just fit across the cut, each on one link.
double rate_across(const Fabric& fabric, const Cut& cut, int channels) {
  std::vector<double> shares;
  for (const LinkId link : cut.links) {
    for (int rings = 1; rings <= channels; ++rings) {
      shares.push_back(fabric.link(link).bandwidth.bytes_per_second() / rings);
    }
  }
  std::ranges::sort(shares, std::greater<>());
  return shares[channels - 1] * channels;
}

std::vector<Ring> best_rings(const Problem& problem, int channels) {
  const Fabric& fabric = problem.fabric();
  const double widest = widest_ring(problem);
  if (widest == 0) throw InputError("no ring passes through all the ranks: links are one-way");
  const Cut narrowest = narrowest_split(fabric, problem.nodes());
  const auto ceiling = [&](int count) {
    return std::min(widest * count, rate_across(fabric, narrowest, count));
  };
  if (channels > 0) return RingSearch(problem, channels, ceiling(channels)).run().rings;

  constexpr double near_enough = 0.97;
  constexpr int most_tries = 12;
  RingSet chosen;
  double best = 0;
  auto counts = promising_counts(fabric, narrowest, widest);
  for (int tries = 0; !counts.empty() && tries < most_tries;) {
    const int count = counts.extract(counts.begin()).value();
    if (ceiling(count) < best * near_enough) continue;
    ++tries;
    RingSet layout = RingSearch(problem, count, ceiling(count)).run();
    // One ring too many halves the rate of them all.
    if (count > 1 && layout.rate < ceiling(count) * near_enough)
      counts.insert({count - 1, (count + 1) / 2});
    best = std::max(best, layout.rate);
    if (layout.rate >= best * near_enough) chosen = std::move(layout);
  }
  return chosen.rings;
}

}  // namespace

std::vector<Ring> lay_rings(const Problem& problem, int channels) {
  if (problem.ranks() == 1) return std::vector<Ring>(std::max(channels, 1), {{Rank(0)}, {}});
  const Subproblem usable(problem);
  std::vector<Ring> rings = best_rings(usable.problem(), channels);
  for (Ring& ring : rings) {
    for (Path& path : ring.paths) usable.restore(path);
  }
  return rings;
}

}  // namespace collsim
