#include "validation/calibration/calibrate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "sim/simulate.hpp"
#include "validation/calibration/parameter_fit.hpp"

namespace collsim {
namespace {

struct Row {
  const Experiment* experiment;
  const Case* one;
};

/// At most `most` of the rows, evenly spread.
std::vector<Row> thinned(const std::vector<Row>& rows, std::size_t most, Calibration& calibration) {
  if (rows.size() <= most) return rows;
  calibration.findings.push_back(
      fmt::format("for speed, the fit uses {} of {} rows, evenly spread", most, rows.size()));
  std::vector<Row> few;
  few.reserve(most);
  for (std::size_t i = 0; i < most; ++i) few.push_back(rows[i * (rows.size() - 1) / (most - 1)]);
  return few;
}

void record(std::span<const Parameter> fitted, std::span<const Parameter> defaults,
            const ParameterFit& fit, Calibration& calibration) {
  constexpr double loose = 0.5;
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    const char* status = fit.uncertainty[i] > loose ? "loosely fitted" : "fitted";
    calibration.values.push_back({fitted[i].name(), fitted[i].text(), defaults[i].text(),
                                  fit.uncertainty[i] > undetermined_above ? "default" : status,
                                  fitted[i].meaning});
  }
}

/// What a log may not show: NCCL_ALGO, NCCL_PROTO, a tuner, or an older NCCL.
std::vector<std::pair<Choices, int>> possible_choices() {
  std::vector<std::pair<Choices, int>> all;  // with how many things each supposes
  for (const bool fastest : {false, true}) {
    for (const std::string protocols : {"", "^ll128", "simple", "ll128,simple"}) {
      for (const std::string algorithms : {"", "ring,tree", "ring", "tree"}) {
        Choices choices{.fastest = fastest};
        choices.restrict_protocols(protocols);
        choices.restrict_algorithms(algorithms);
        all.emplace_back(choices, (fastest ? 1 : 0) + (protocols.empty() ? 0 : 1) +
                                      (algorithms.empty() ? 0 : 1));
      }
    }
  }
  std::ranges::sort(all, {}, [](const auto& one) {
    return std::tuple(one.second, one.first.fastest, one.first.protocols, one.first.algorithms);
  });
  return all;
}

/// The methods that each row is left with. NCCL's choice does not depend on the costs.
std::vector<std::vector<Method>> methods_under(const std::vector<Row>& rows,
                                               const Choices& supposed) {
  std::vector<std::vector<Method>> all;
  for (const Row& row : rows) {
    const Choices choices = row.one->forced.value_or(supposed);
    const std::vector<Method> methods = methods_for(row.experiment->layout, row.one->call, choices);
    all.push_back(choices.fastest ? methods
                                  : std::vector{nccl_favourite(row.experiment->layout,
                                                               row.one->call, methods)});
  }
  return all;
}

ParameterFit fit_under(const std::vector<Row>& rows,
                       const std::vector<std::vector<Method>>& methods, NcclCosts& costs) {
  constexpr int max_iterations = 40;
  return fit_parameters(
      parameters_of(costs),
      [&] {
        std::vector<double> errors;
        errors.reserve(rows.size());
        for (std::size_t i = 0; i < rows.size(); ++i) {
          Seconds least = Seconds::max();
          for (const Method method : methods[i])
            least = std::min(
                least, predict(rows[i].experiment->layout, costs, rows[i].one->call, method).time);
          errors.push_back(std::log(least / rows[i].one->measured));
        }
        return errors;
      },
      max_iterations);
}

void fit_nccl(const std::vector<Row>& rows, Calibration& calibration) {
  // A supposition must pay for itself, both in proportion and outright.
  constexpr double price_factor = 1.3;
  constexpr double price = 2;
  NcclCosts defaults = default_nccl_costs(rows.front().experiment->layout.generation);
  for (const Row& row : rows) add_default_classes(defaults, row.experiment->layout);
  NcclCosts best;
  ParameterFit best_fit;
  double least = std::numeric_limits<double>::infinity();
  std::vector<std::vector<std::vector<Method>>> tried;
  for (const auto& [choices, supposed] : possible_choices()) {
    std::vector<std::vector<Method>> methods = methods_under(rows, choices);
    if (std::ranges::find(tried, methods) != tried.end()) continue;
    NcclCosts costs = defaults;
    costs.choices = choices;
    const ParameterFit fit = fit_under(rows, methods, costs);
    if (const double priced = (fit.cost * std::pow(price_factor, supposed)) + (price * supposed);
        priced < least) {
      least = priced;
      best = costs;
      best_fit = fit;
    }
    tried.push_back(std::move(methods));
  }
  record(parameters_of(best), parameters_of(defaults), best_fit, calibration);
  if (best.choices.protocols != Choices{}.protocols)
    calibration.findings.push_back(
        fmt::format("the times fit best as if NCCL_PROTO={}, so the profile says so",
                    best.choices.protocol_list()));
  if (best.choices.algorithms != Choices{}.algorithms)
    calibration.findings.push_back(
        fmt::format("the times fit best as if NCCL_ALGO={}, so the profile says so",
                    best.choices.algorithm_list()));
  if (best.choices.fastest)
    calibration.findings.emplace_back(
        "the times fit best if NCCL takes the fastest method, as with a tuner, so the profile says "
        "so");
  calibration.profile.nccl = std::make_shared<NcclCosts>(std::move(best));
}

/// The plain costs, for runs of our own algorithms, which are fitted through the simulator.
struct PlainCosts {
  struct PerClass {
    double per_message = 10;
    double efficiency = 0.8;
  };

  double launch = 10;
  double reduce_rate = 10;
  std::map<std::string, PerClass> classes;

  std::vector<Parameter> parameters() {
    std::vector<Parameter> all{
        {"", "launch", &launch, "us", 2, 1e6, "once for the collective"},
        {"", "reduce_rate", &reduce_rate, "GB/s", 2, 1e5, "bytes that a rank combines"}};
    for (auto& [name, costs] : classes) {
      all.push_back({name.empty() ? "default" : name, "per_message", &costs.per_message, "us", 2,
                     1e6, "holds the sender before each message"});
      all.push_back({name.empty() ? "default" : name, "efficiency", &costs.efficiency, "", 2, 1,
                     "the share of nominal that data gets"});
    }
    return all;
  }

  void apply_to(Profile& profile) const {
    profile.launch = Seconds(launch * 1e-6);
    profile.reduce_rate = std::max(gigabytes_per_second(reduce_rate), Bandwidth{1});
    for (const auto& [name, costs] : classes)
      (name.empty() ? profile.other_classes : profile.classes[name]) =
          ClassCosts{Seconds(costs.per_message * 1e-6), costs.efficiency};
  }
};

void fit_simulated(const std::vector<Row>& rows, Calibration& calibration) {
  constexpr int max_iterations = 14;
  PlainCosts costs;
  for (const Row& row : rows) {
    for (const Link& link : row.experiment->fabric->links())
      costs.classes.try_emplace(link.link_class);
  }
  PlainCosts defaults = costs;
  const ParameterFit fit = fit_parameters(
      costs.parameters(),
      [&] {
        Profile profile;
        costs.apply_to(profile);
        std::vector<double> errors;
        errors.reserve(rows.size());
        for (const auto& [experiment, one] : rows) {
          const Seconds time = simulate(*one->schedule, *experiment->fabric, profile,
                                        one->call.size, one->facts.slices)
                                   .time;
          errors.push_back(std::log(time / one->measured));
        }
        return errors;
      },
      max_iterations);
  record(costs.parameters(), defaults.parameters(), fit, calibration);
  costs.apply_to(calibration.profile);
}

}  // namespace

Calibration calibrate(std::span<const Experiment> experiments) {
  constexpr std::size_t most_modelled = 1500;
  constexpr std::size_t most_simulated = 32;
  Calibration calibration{.profile = {.name = "calibrated"}};
  std::vector<Row> modelled;
  std::vector<Row> simulated;
  std::vector<std::string> sources;
  for (const Experiment& experiment : experiments) {
    sources.push_back(fmt::format("{} on {}", experiment.log_name, experiment.fabric_name));
    for (const Case& one : experiment.cases)
      (one.schedule ? simulated : modelled).push_back({&experiment, &one});
  }
  calibration.profile.source = fmt::format("fitted to {}", listed(sources));
  if (!modelled.empty()) fit_nccl(thinned(modelled, most_modelled, calibration), calibration);
  if (!simulated.empty())
    fit_simulated(thinned(simulated, most_simulated, calibration), calibration);
  return calibration;
}

}  // namespace collsim
