#include "algorithms/msccl/remedies.hpp"

#include <algorithm>

#include "algorithms/msccl/lowering.hpp"

namespace collsim::msccl {
namespace {

bool succeeds(const std::function<void()>& attempt) {
  try {
    attempt();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// The first of value / 2, value / 4, ... down to `least` that works, or 0.
int halve_until(int value, int least, const std::function<void(int)>& attempt) {
  while (value > least) {
    value = std::max(value / 2, least);
    if (succeeds([&] { attempt(value); })) return value;
  }
  return 0;
}

}  // namespace

std::vector<std::string> remedies(const AlgorithmChoice& choice, const Settings& settings,
                                  const Schedule& schedule, const Problem& problem,
                                  const ExportOptions& options) {
  std::vector<std::string> found;
  ExportOptions other = options;
  const int instances = halve_until(options.instances, 1, [&](int value) {
    other.instances = value;
    lower_schedule(schedule, problem, other);
  });
  if (instances > 0) found.push_back(fmt::format("--instances {}", instances));

  for (const AlgorithmOption& option : choice.algorithm.options) {
    AlgorithmChoice smaller = choice;
    const int fitting =
        halve_until(settings.at(option.key), std::max(option.least, 1), [&](int value) {
          smaller.settings[option.key] = value;
          lower_schedule(make_schedule(smaller, problem), problem, options);
        });
    if (fitting > 0) found.push_back(fmt::format("{}={} in --algorithm", option.key, fitting));
  }

  const auto offer = [&](const std::string& remedy) {
    if (succeeds([&] { lower_schedule(schedule, problem, other); })) found.push_back(remedy);
  };
  other = options;
  other.max_blocks = automatic;
  if (const int blocks = block_limit(problem, other); blocks > block_limit(problem, options))
    offer(fmt::format("--max-blocks {}", blocks));
  other = options;
  for (const Runtime& runtime : runtimes) {
    other.runtime = runtime;
    if (runtime.name != options.runtime.name) offer(fmt::format("--format {}", runtime.name));
  }
  return found;
}

}  // namespace collsim::msccl
