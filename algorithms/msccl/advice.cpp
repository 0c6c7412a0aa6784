#include "algorithms/msccl/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <vector>

#include "algorithms/layout/layouts.hpp"
#include "algorithms/msccl/lowering.hpp"

namespace collsim::msccl {
namespace {

/// The flag that selects `choice`, such as "-a ring:channels=4".
std::string algorithm_flag(const AlgorithmChoice& choice) {
  std::vector<std::string> given;
  const auto add = [&](std::string_view key, int value, int fallback) {
    if (value != fallback) given.push_back(fmt::format("{}={}", key, value));
  };
  for (const AlgorithmOption& option : choice.algorithm.options)
    add(option.key, choice.settings.at(option.key), option.fallback);
  add(layout_key, choice.layout, automatic);
  add(route_for_key, choice.route_for_kibibytes, automatic);
  return fmt::format("-a {}{}{}", choice.algorithm.name, given.empty() ? "" : ":",
                     fmt::join(given, ","));
}

/// " at 50% of the bandwidth", or nothing if `actual` is about as good as `ideal`.
std::string bandwidth_cost(double actual, double ideal) {
  if (!clearly_faster(ideal, actual)) return "";
  return fmt::format(" at {:.0f}% of the bandwidth", 100 * ideal / actual);
}

/// The values to try in place of `value`, from the greatest down. A number of shares goes down by
/// powers of two, so that the file still serves power-of-two sizes.
std::vector<int> smaller_values(const AlgorithmOption& option, int value) {
  const int least = std::max(option.least, 1);
  std::vector<int> values;
  while (value > least) {
    const auto below = static_cast<int>(std::bit_floor(static_cast<unsigned>(value - 1)));
    value = std::max(is_parallelism_option(option) ? below : value / 2, least);
    values.push_back(value);
  }
  return values;
}

}  // namespace

bool is_parallelism_option(const AlgorithmOption& option) {
  return option.key == "channels" || option.key == "k" || option.key == "instances";
}

ExportOptions options_for(const AlgorithmChoice& choice, ExportOptions options) {
  for (const AlgorithmOption& option : choice.algorithm.options) {
    const int value = choice.settings.at(option.key);
    if (is_parallelism_option(option) && value != automatic && !is_power_of_two(value))
      options.power_of_two_chunks = false;
  }
  return options;
}

std::string tested_advice(const AlgorithmChoice& choice, const Settings& settings,
                          const Schedule& schedule, const Problem& problem,
                          const ExportOptions& options) {
  const double ideal = link_time(schedule, problem.fabric());
  std::vector<std::string> found;
  const auto offer = [&](const std::string& flag, const std::function<LoweredSchedule()>& lower) {
    try {
      found.push_back(flag + bandwidth_cost(lower().link_time, ideal));
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  const auto offer_options = [&](const std::string& flag, const ExportOptions& changed) {
    return offer(flag,
                 [&] { return lower_schedule(schedule, problem, options_for(choice, changed)); });
  };
  const auto offer_setting = [&](const std::string& key, int value) {
    AlgorithmChoice changed = choice;
    changed.settings[key] = value;
    return offer(algorithm_flag(changed), [&] {
      return lower_schedule(make_schedule(changed, problem), problem,
                            options_for(changed, options));
    });
  };

  ExportOptions other = options;
  for (other.instances /= 2; other.instances >= 1; other.instances /= 2) {
    if (offer_options(fmt::format("--instances {}", other.instances), other)) break;
  }
  for (const AlgorithmOption& option : choice.algorithm.options) {
    const int value = settings.at(option.key);
    // Giving the algorithm's own number of shares keeps its chunks as they are.
    if (is_parallelism_option(option) && choice.settings.at(option.key) == automatic &&
        !is_power_of_two(value) && offer_setting(option.key, value)) {
      found.back() += fmt::format(" for multiples of {} elements only",
                                  chunks_per_loop(schedule) * options.instances);
    }
    for (const int smaller : smaller_values(option, value)) {
      if (offer_setting(option.key, smaller)) break;
    }
  }
  other = options;
  other.max_blocks = automatic;
  if (const int blocks = block_limit(problem, other); blocks > block_limit(problem, options))
    offer_options(fmt::format("--max-blocks {}", blocks), other);
  other = options;
  for (const Runtime& runtime : runtimes) {
    other.runtime = runtime;
    if (runtime.name != options.runtime.name)
      offer_options(fmt::format("--format {}", runtime.name), other);
  }
  if (found.empty()) return "no one option makes it fit, so use fewer --ranks or another algorithm";
  return fmt::format("it fits with {}", fmt::join(found, ", or with "));
}

std::string estimated_advice(const AlgorithmChoice& choice, const Settings& settings,
                             double ideal_link_time, const Problem& problem,
                             const ExportOptions& options) {
  constexpr const char* general = "use fewer --ranks or another algorithm";
  const auto option = std::ranges::find_if(choice.algorithm.options, is_parallelism_option);
  if (option == choice.algorithm.options.end()) return general;
  AlgorithmChoice fewer = choice;
  for (const int count : smaller_values(*option, settings.at(option->key))) {
    fewer.settings[option->key] = count;
    try {
      const Schedule schedule = choice.algorithm.build(problem, fewer.settings);
      require_counts_fit(schedule, problem, options);
      return fmt::format("{}; {} may fit{}", general, algorithm_flag(fewer),
                         bandwidth_cost(link_time(schedule, problem.fabric()), ideal_link_time));
    } catch (const InputError&) {
      continue;
    }
  }
  return general;
}

}  // namespace collsim::msccl
