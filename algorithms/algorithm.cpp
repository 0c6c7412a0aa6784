#include "algorithms/algorithm.hpp"

#include <algorithm>

#include "algorithms/rerouting.hpp"
#include "algorithms/size_limits.hpp"
#include "algorithms/verifier.hpp"
#include "topologies/error.hpp"

namespace collsim {

std::vector<OptionInfo> Algorithm::describe_options() const {
  std::vector<OptionInfo> result;
  result.reserve(options.size() + 1);
  for (const AlgorithmOption& option : options) {
    result.push_back({option.key,
                      option.fallback == automatic ? "auto" : std::to_string(option.fallback),
                      option.help});
  }
  result.push_back({"slices", "auto", "pipeline slices a chunk; auto chooses for the size"});
  return result;
}

AlgorithmChoice configure(const Algorithm& algorithm, const std::string& spec) {
  const Options given(spec, algorithm.describe_options());
  Settings settings;
  for (const AlgorithmOption& option : algorithm.options) {
    settings[option.key] =
        given.integer_or_auto(option.key, option.least, option.most).value_or(option.fallback);
  }
  return {spec, algorithm, std::move(settings),
          given.integer_or_auto("slices", 1, max_slices).value_or(automatic)};
}

Schedule make_schedule(const AlgorithmChoice& choice, const Problem& problem) {
  const std::vector<Collective>& collectives = choice.algorithm.collectives;
  if (std::ranges::find(collectives, problem.collective()) == collectives.end()) {
    throw InputError("not defined for {}; `collsim list` shows what each algorithm is for",
                     to_string(problem.collective()));
  }
  Schedule schedule = choice.algorithm.build(problem, choice.settings);
  if (schedule.step_count() > most_steps) {
    throw InputError("it has {} steps, above the limit of {}; use fewer ranks or channels",
                     schedule.step_count(), most_steps);
  }
  follow_ecmp(schedule, problem.fabric());
  try {
    verify(schedule, problem);
  } catch (const ScheduleFault& fault) {
    throw ScheduleFault(fault.fault(), fmt::format("{}: {}", choice.label, fault.what()));
  }
  return schedule;
}

std::vector<Schedule> make_schedules(const AlgorithmChoice& choice, const Problem& problem) {
  std::vector<Schedule> schedules;
  schedules.push_back(make_schedule(choice, problem));
  if (!choice.algorithm.alternatives) return schedules;
  AlgorithmChoice other = choice;
  for (Settings& settings : choice.algorithm.alternatives(problem, choice.settings)) {
    const auto is_chosen = [&](const Schedule& built) {
      return std::ranges::all_of(settings, [&](const auto& setting) {
        const auto made = built.choices.find(setting.first);
        return setting.second == choice.settings.at(setting.first) ||
               (made != built.choices.end() && made->second == setting.second);
      });
    };
    if (is_chosen(schedules.front())) continue;
    other.settings = std::move(settings);
    Schedule schedule = make_schedule(other, problem);
    if (std::ranges::count(schedules, schedule.choices, &Schedule::choices) == 0)
      schedules.push_back(std::move(schedule));
  }
  return schedules;
}

std::vector<Settings> also_one_channel(const Problem& /*problem*/, const Settings& settings) {
  if (settings.at("channels") != automatic) return {};
  Settings one = settings;
  one["channels"] = 1;
  return {one};
}

}  // namespace collsim
