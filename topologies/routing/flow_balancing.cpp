// A local search that minimises the sum, over links and time, of utilisation^4. Moving one flow at
// a time to its cheapest path gets stuck when each spine that is free at one end of the flow is
// taken at the other. So the search also makes moves that gain nothing. These pass a collision from
// flow to flow until it reaches a free link, as along a Kempe chain in edge colouring.
#include "topologies/routing/flow_balancing.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <random>

namespace collsim {
namespace {

constexpr double rounding_error = 1e-9;

class FlowBalancer {
 public:
  FlowBalancer(const Fabric& fabric, std::span<const double> periods, std::vector<TimedFlow>& flows)
      : fabric_(fabric),
        periods_(periods),
        flows_(flows),
        rates_(fabric.links().size() * periods.size()),
        cost_(fabric.nodes().size()),
        via_(fabric.nodes().size()) {
    for (const TimedFlow& flow : flows) {
      for (const LinkId link : flow.path) add(link, flow, 1);
    }
  }

  void run() {
    constexpr int max_idle_rounds = 24;
    constexpr int sweeps_per_perturbation = 8;
    constexpr std::uint64_t max_work = 400'000'000;
    // Collisions cost exactly the same only among identical groups, so larger perturbations are
    // tried too.
    constexpr std::array perturbations{1e-6, 0.02, 0.2};
    std::vector<Path> best = paths();
    double least = total_cost();
    for (int round = 0, idle = 0; idle < max_idle_rounds && work_ < max_work; ++round, ++idle) {
      for (int i = 0; round > 0 && i < sweeps_per_perturbation; ++i)
        sweep(perturbations.at(round % perturbations.size()));
      improve_greedily();
      if (const double cost = total_cost(); cost < least * (1 - rounding_error)) {
        least = cost;
        best = paths();
        idle = 0;
      }
    }
    for (std::size_t i = 0; i < best.size(); ++i) flows_[i].path = std::move(best[i]);
  }

 private:
  static double fourth_power(double x) { return (x * x) * (x * x); }

  std::span<double> rates_on(LinkId link) {
    return std::span(rates_).subspan(link.value * periods_.size(), periods_.size());
  }

  void add(LinkId link, const TimedFlow& flow, double sign) {
    const std::span<double> rates = rates_on(link).subspan(flow.first_period);
    for (std::size_t i = 0; i < flow.rates.size(); ++i) rates[i] += sign * flow.rates[i];
  }

  double price(LinkId link, const TimedFlow& flow) {
    const std::span<const double> rates = rates_on(link).subspan(flow.first_period);
    double rise = 0;
    for (std::size_t i = 0; i < flow.rates.size(); ++i) {
      rise += periods_[flow.first_period + i] *
              (fourth_power(rates[i] + flow.rates[i]) - fourth_power(rates[i]));
    }
    work_ += flow.rates.size() + 8;
    return rise / fourth_power(fabric_.link(link).bandwidth.bytes_per_second());
  }

  double total_cost() {
    double total = 0;
    for (const LinkId link : fabric_.links().ids()) {
      const double bandwidth = fabric_.link(link).bandwidth.bytes_per_second();
      for (std::size_t i = 0; const double rate : rates_on(link))
        total += periods_[i++] * fourth_power(rate / bandwidth);
    }
    work_ += rates_.size();
    return total;
  }

  std::vector<Path> paths() const {
    std::vector<Path> all;
    all.reserve(flows_.size());
    for (const TimedFlow& flow : flows_) all.push_back(flow.path);
    return all;
  }

  /// Moves the flow to its cheapest path, with the cost of its current links raised by the fraction
  /// `perturbation`. Returns true if the path changed.
  bool move(TimedFlow& flow, double perturbation) {
    const PathChoices& choices = flow.choices;
    const std::span<LinkId> own =
        std::span(flow.path).subspan(choices.first, choices.last - choices.first);
    for (const LinkId link : own) add(link, flow, -1);
    for (const LinkId link : *choices.links)
      cost_[fabric_.link(link).to] = std::numeric_limits<double>::infinity();
    cost_[fabric_.link(own.front()).from] = 0;
    for (const LinkId id : *choices.links) {
      double bias = 0;
      if (std::ranges::count(own, id) > 0) {
        bias = perturbation;
      } else if (perturbation > 0) {
        bias = perturbation / 2 * static_cast<double>(random_()) / std::minstd_rand::max();
      }
      const Link& link = fabric_.link(id);
      const double cost = cost_[link.from] + (price(id, flow) * (1 + bias));
      if (cost >= cost_[link.to]) continue;
      cost_[link.to] = cost;
      via_[link.to] = id;
    }
    bool moved = false;
    NodeId at = fabric_.link(own.back()).to;
    for (std::size_t hop = own.size(); hop-- > 0;) {
      moved = moved || own[hop] != via_[at];
      own[hop] = via_[at];
      add(own[hop], flow, 1);
      at = fabric_.link(own[hop]).from;
    }
    return moved;
  }

  bool sweep(double perturbation) {
    bool moved = false;
    for (TimedFlow& flow : flows_) {
      // Skip flows at random. Otherwise two collisions that could cancel might pass each other for
      // ever.
      const bool skipped = perturbation > 0 && random_() % 8 == 0;
      if (!skipped && flow.choices.links != nullptr && !flow.rates.empty())
        moved = move(flow, perturbation) || moved;
    }
    return moved;
  }

  /// Moves flows only where that lowers the cost.
  void improve_greedily() {
    constexpr int max_sweeps = 8;
    for (int i = 0; i < max_sweeps; ++i) {
      if (!sweep(-rounding_error)) return;
    }
  }

  const Fabric& fabric_;
  std::span<const double> periods_;
  std::vector<TimedFlow>& flows_;
  std::vector<double> rates_;  // on each link, in each period
  IdVector<NodeId, double> cost_;
  IdVector<NodeId, LinkId> via_;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): routes must be repeatable
  std::uint64_t work_ = 0;   // stands in for a clock, which would make results vary
};

}  // namespace

void balance_flows(const Fabric& fabric, std::span<const double> periods,
                   std::vector<TimedFlow>& flows) {
  FlowBalancer(fabric, periods, flows).run();
}

}  // namespace collsim
