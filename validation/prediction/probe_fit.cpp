// Minimises the squares of the probes' relative errors, with each probe's time taken from the
// simulator. The variables are per_message and 1 / efficiency, in which that time is piecewise
// linear, so the solver needs few iterations.
#include "validation/prediction/probe_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "sim/simulate.hpp"
#include "validation/calibration/least_squares.hpp"
#include "validation/runner/probes.hpp"

namespace collsim::real {
namespace {

constexpr double min_efficiency = 0.001;
// The fit may go above 1, so that hosts that are faster than the fabric do not skew per_message.
constexpr double max_trial_efficiency = 1000;

/// A measured exchange, and the schedule that simulates it.
struct SimulatedProbe {
  RunRecord::Exchange exchange;
  Schedule schedule;
};

/// The exchange as a schedule of two ranks, whose paths place them on the fabric.
Schedule exchange_schedule(const Problem& problem, const RunRecord::Exchange& exchange) {
  const std::array ranks{exchange.first, exchange.second};
  Schedule schedule{{Collective::allreduce, 2}};
  schedule.programs.resize(2);
  for (const int sender : {0, 1}) {
    const Rank from(sender);
    const Rank to(1 - sender);
    const ConnectionId connection = schedule.connections.add(
        {from, to, 0, path_between(problem, ranks.at(from.value), ranks.at(to.value))});
    schedule.programs[from].lanes.add(
        Lane({Step{.operand = {{Buffer::input}}, .send = connection}}));
    schedule.programs[to].lanes.add(
        Lane({Step{.receive = connection, .store = {{Buffer::output}}}}));
  }
  return schedule;
}

/// The narrowest link of `path`. A tie goes to the middle link, which is the network's and not the
/// host's.
const Link& bottleneck_of(const Fabric& fabric, const Path& path) {
  LinkId narrowest = path[path.size() / 2];
  for (const LinkId link : path) {
    if (fabric.link(link).bandwidth < fabric.link(narrowest).bandwidth) narrowest = link;
  }
  return fabric.link(narrowest);
}

/// For each class that is a probe's bottleneck, the costs that the fit starts from. Each is the
/// highest cost that the probes allow, as if it were the only one.
std::map<std::string, ClassCosts> initial_costs(const Fabric& fabric,
                                                std::span<const SimulatedProbe> probes) {
  std::map<std::string, ClassCosts> classes;
  std::map<std::string, std::set<double>> message_sizes;
  for (const auto& [exchange, schedule] : probes) {
    const Link& link = bottleneck_of(fabric, schedule.connections.front().path);
    ClassCosts& costs =
        classes.try_emplace(link.link_class, ClassCosts{Seconds::max(), min_efficiency})
            .first->second;
    costs.per_message = std::min(costs.per_message, exchange.time / exchange.messages);
    costs.efficiency = std::clamp(exchange.size / link.bandwidth / exchange.time, costs.efficiency,
                                  max_trial_efficiency);
    message_sizes[link.link_class].insert(static_cast<double>(exchange.size.count) /
                                          exchange.messages);
  }
  for (const auto& [name, sizes] : message_sizes) {
    if (sizes.size() == 1)
      throw InputError("the probes of links of class \"{}\" need more than one size", name);
  }
  return classes;
}

/// The profile in which each class has its `initial` per_message and 1 / efficiency multiplied by
/// the next two `factors`.
Profile scaled_profile(const std::map<std::string, ClassCosts>& initial,
                       std::span<const double> factors) {
  Profile profile{.classes = initial};
  for (std::size_t next = 0; auto& [name, costs] : profile.classes) {
    costs.per_message *= factors[next++];
    costs.efficiency /= factors[next++];
    // Links of other classes must not cap a trial efficiency that is above 1.
    profile.other_classes.efficiency = std::max(profile.other_classes.efficiency, costs.efficiency);
  }
  return profile;
}

/// Returns the factors for scaled_profile that fit the probes best. It starts SimGrid, so call it
/// in a process of its own.
std::vector<double> fit_factors(const Fabric& fabric, std::span<const SimulatedProbe> probes,
                                const std::map<std::string, ClassCosts>& initial,
                                SimGridDriver driver) {
  std::vector<FitVariable> variables;
  for (const auto& [name, costs] : initial) {
    variables.push_back({.start = 1, .lower = 0});
    variables.push_back({.start = 1, .lower = costs.efficiency / max_trial_efficiency});
  }
  const auto relative_errors = [&](std::span<const double> factors) {
    const Profile profile = scaled_profile(initial, factors);
    std::vector<double> errors;
    for (const auto& [exchange, schedule] : probes) {
      const Simulation simulation =
          simulate_here({&schedule, exchange.size, exchange.messages}, fabric, profile, driver);
      errors.push_back((simulation.time / exchange.time) - 1);
    }
    return errors;
  };
  constexpr double noise = 0.01;  // sets only the scale of the cost against the solver's damping
  return solve_least_squares({std::move(variables), relative_errors, 1 / (noise * noise)}).values;
}

/// Brings the efficiency of the class `name` into its valid range, with a note if it was far out.
void clamp_efficiency(const std::string& name, double& efficiency,
                      std::vector<std::string>& notes) {
  if (efficiency > 1 / 0.95) {
    notes.push_back(
        fmt::format("The probes ran faster than the fabric's \"{}\" links allow, so the fabric "
                    "does not describe these hosts.",
                    name));
  } else if (efficiency < min_efficiency) {
    notes.push_back(
        fmt::format("The probes got under 0.1% of the fabric's \"{}\" links, so the fabric does "
                    "not describe these hosts.",
                    name));
  }
  efficiency = std::clamp(efficiency, min_efficiency, 1.0);
}

}  // namespace

Profile fit_probes(const Problem& problem, const RunRecord& record, std::vector<std::string>& notes,
                   SimGridDriver driver) {
  Profile profile{.name = "fitted to probes"};
  if (record.rates) {
    profile.reduce_rate = record.rates->reduce;
    profile.copy_rate = record.rates->copy;
  }
  if (record.exchanges.empty()) return profile;

  std::vector<SimulatedProbe> probes;
  probes.reserve(record.exchanges.size());
  for (const RunRecord::Exchange& exchange : record.exchanges)
    probes.push_back({exchange, exchange_schedule(problem, exchange)});
  const std::map<std::string, ClassCosts> initial = initial_costs(problem.fabric(), probes);
  run_in_processes(
      1, 1,
      [&](int /*index*/) {
        return list_to_bytes(fit_factors(problem.fabric(), probes, initial, driver));
      },
      [&](int /*index*/, const std::string& factors) {
        profile.classes = scaled_profile(initial, list_from_bytes<double>(factors)).classes;
      });
  for (auto& [name, costs] : profile.classes) clamp_efficiency(name, costs.efficiency, notes);
  return profile;
}

}  // namespace collsim::real
