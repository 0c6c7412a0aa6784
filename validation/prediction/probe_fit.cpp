// An exchange of M bytes in m messages, on a path of latency a and narrowest bandwidth B, takes
//   a + m per_message + M / (efficiency B)
// which is linear in per_message and 1 / efficiency. Least squares are taken of relative errors.
#include "validation/prediction/probe_fit.hpp"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>

#include "base/error.hpp"
#include "validation/runner/probes.hpp"

namespace collsim::real {
namespace {

constexpr double least_efficiency = 0.001;

/// The normal equations. The unknowns are per_message in microseconds, and 1 / efficiency.
struct Equations {
  Eigen::Matrix2d products = Eigen::Matrix2d::Zero();
  Eigen::Vector2d targets = Eigen::Vector2d::Zero();

  void add(const RunRecord::Exchange& exchange, Seconds latency, Bandwidth narrowest) {
    const double time = microseconds(exchange.time);
    const Eigen::Vector2d row(exchange.messages / time,
                              microseconds(exchange.size / narrowest) / time);
    products += row * row.transpose();
    targets += row * (1 - (microseconds(latency) / time));
  }

  /// The best value of one unknown when the other is held.
  double solve_for(int unknown, double other) const {
    return (targets(unknown) - (products(0, 1) * other)) / products(unknown, unknown);
  }
};

ClassCosts solve(const std::string& name, const Equations& equations,
                 std::vector<std::string>& notes) {
  const Eigen::Matrix2d& products = equations.products;
  if (products.determinant() <= 1e-9 * products(0, 0) * products(1, 1))
    throw InputError("the probes of links of class \"{}\" need more than one size", name);
  const Eigen::Vector2d best = products.inverse() * equations.targets;
  const double wanted = best(0) < 0 ? equations.solve_for(1, 0) : best(1);
  const double slowness = std::clamp(wanted, 1.0, 1 / least_efficiency);
  if (wanted < 0.95) {
    notes.push_back(
        fmt::format("The probes ran faster than the fabric's \"{}\" links allow, so the fabric "
                    "does not describe these hosts.",
                    name));
  } else if (wanted > slowness) {
    notes.push_back(
        fmt::format("The probes got under 0.1% of the fabric's \"{}\" links, so the fabric does "
                    "not describe these hosts.",
                    name));
  }
  const double per_message = std::max(equations.solve_for(0, std::max(wanted, 0.0)), 0.0);
  return {.per_message = Seconds(per_message / 1e6), .efficiency = 1 / slowness};
}

}  // namespace

Profile fit_probes(const Problem& problem, const RunRecord& record,
                   std::vector<std::string>& notes) {
  const Fabric& fabric = problem.fabric();
  std::map<std::string, Equations> classes;
  for (const RunRecord::Exchange& exchange : record.exchanges) {
    const Path path = path_between(problem, exchange.first, exchange.second);
    // Of equally narrow links, that nearest the middle is the network's and not the host's.
    std::size_t limit = path.size() / 2;
    for (std::size_t i = 0; i < path.size(); ++i) {
      if (fabric.link(path[i]).bandwidth < fabric.link(path[limit]).bandwidth) limit = i;
    }
    const Link& link = fabric.link(path[limit]);
    classes[link.link_class].add(exchange, fabric.latency(path), link.bandwidth);
  }

  Profile profile{.name = "fitted to probes"};
  if (record.rates) {
    profile.reduce_rate = record.rates->reduce;
    profile.copy_rate = record.rates->copy;
  }
  for (const auto& [name, equations] : classes)
    profile.classes[name] = solve(name, equations, notes);
  return profile;
}

}  // namespace collsim::real
