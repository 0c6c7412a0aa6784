// What to change when an algorithm passes a runtime's limits. Each remedy is tried before it is
// offered.
#include <algorithm>

#include "algorithms/msccl/export.hpp"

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

Settings resolved(const AlgorithmChoice& choice, const Schedule& schedule) {
  Settings settings = choice.settings;
  for (const auto& [key, value] : schedule.choices) settings[key] = value;
  return settings;
}

std::vector<std::string> remedies(const AlgorithmChoice& choice, const Schedule& schedule,
                                  const Problem& problem, const ExportOptions& options) {
  std::vector<std::string> found;
  ExportOptions other = options;
  const int instances = halve_until(options.instances, 1, [&](int value) {
    other.instances = value;
    export_schedule(schedule, problem, other);
  });
  if (instances > 0) found.push_back(fmt::format("--instances {}", instances));

  const Settings settings = resolved(choice, schedule);
  for (const AlgorithmOption& option : choice.algorithm.options) {
    AlgorithmChoice smaller = choice;
    const int fitting =
        halve_until(settings.at(option.key), std::max(option.least, 1), [&](int value) {
          smaller.settings[option.key] = value;
          export_schedule(make_schedule(smaller, problem), problem, options);
        });
    if (fitting > 0) found.push_back(fmt::format("{}={} in --algorithm", option.key, fitting));
  }

  const auto offer = [&](const std::string& remedy) {
    if (succeeds([&] { export_schedule(schedule, problem, other); })) found.push_back(remedy);
  };
  other = options;
  other.max_blocks = options.runtime.blocks;
  if (other.max_blocks > options.max_blocks)
    offer(fmt::format("--max-blocks {}", other.max_blocks));
  other = options;
  for (const Runtime& runtime : runtimes) {
    other.runtime = runtime;
    if (runtime.name != options.runtime.name) offer(fmt::format("--format {}", runtime.name));
  }
  return found;
}

}  // namespace

Export export_algorithm(const AlgorithmChoice& choice, const Problem& problem,
                        const ExportOptions& options) {
  if (const auto over = excess(problem.ranks(), most_ranks, "ranks"))
    throw LimitPassed("it does not fit {}: it {}; use fewer --ranks", options.runtime.name,
                      over->what);
  const Schedule schedule = at_place(choice.label, [&] { return make_schedule(choice, problem); });
  try {
    Export result = export_schedule(schedule, problem, options);
    result.settings = resolved(choice, schedule);
    if (choice.slices != automatic) {
      result.notes.emplace_back("slices are not in the file; the runtime chooses its own");
    }
    return result;
  } catch (const LimitPassed& passed) {
    std::string advice;
    for (const std::string& remedy : remedies(choice, schedule, problem, options)) {
      advice += (advice.empty() ? "it fits with " : ", or with ") + remedy;
    }
    throw LimitPassed("{}: {}; {}", choice.label, passed.what(),
                      advice.empty()
                          ? "no one option makes it fit, so use fewer --ranks or another algorithm"
                          : advice);
  }
}

}  // namespace collsim::msccl
