// export_algorithm(): finds the number of channels or trees that fits a runtime best.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "algorithms/msccl/advice.hpp"
#include "algorithms/msccl/lowering.hpp"

namespace collsim::msccl {
namespace {

/// Above this many steps, a schedule's counts are checked against the limits before it is verified,
/// and advice is estimated, not tested.
constexpr std::int64_t large_schedule_steps = 50'000;

/// True for the built-in `direct`, in which a rank has every other rank as a peer. An XML file or a
/// custom algorithm can have that name, but has other options.
bool connects_all_pairs(const AlgorithmChoice& choice) {
  return choice.algorithm.name == "direct" && choice.settings.contains("window");
}

/// An algorithm's schedule under one set of settings, and its lowering if it fits.
struct Candidate {
  Settings settings{};  ///< with automatic values resolved
  double ideal_link_time = 0;
  std::optional<Schedule> schedule{};  ///< empty if refused before verification
  std::string failure{};               ///< why the schedule does not fit
  std::optional<LoweredSchedule> lowered{};
};

Candidate build_candidate(AlgorithmChoice choice, const Problem& problem,
                          const ExportOptions& options) {
  Candidate candidate;
  choice.algorithm.build = [&, own = choice.algorithm.build](const Problem& view,
                                                             const Settings& settings) {
    candidate.settings = settings;
    // A large all-pairs schedule is slow to build, and its number of peers is known beforehand.
    if (connects_all_pairs(choice) &&
        std::int64_t{problem.ranks()} * problem.ranks() > large_schedule_steps) {
      require_peers_fit(problem.ranks() - 1, problem, options);
    }
    Schedule schedule = own(view, settings);
    for (const auto& [key, value] : schedule.choices) candidate.settings[key] = value;
    if (schedule.step_count() > large_schedule_steps) {
      candidate.ideal_link_time = link_time(schedule, view.fabric());
      require_counts_fit(schedule, problem, options);
    }
    return schedule;
  };
  try {
    candidate.schedule = make_schedule(choice, problem);
    candidate.ideal_link_time = link_time(*candidate.schedule, problem.fabric());
  } catch (const LimitPassed& passed) {
    candidate.failure = passed.what();
  }
  return candidate;
}

void lower_candidate(Candidate& candidate, const Problem& problem, const ExportOptions& options) {
  try {
    if (candidate.schedule)
      candidate.lowered = lower_schedule(*candidate.schedule, problem, options);
  } catch (const LimitPassed& passed) {
    candidate.failure = passed.what();
  }
}

/// Compares by link time. A file that was not repacked pipelines better, so it wins a tie.
bool is_better(const LoweredSchedule& one, const std::optional<LoweredSchedule>& other) {
  if (!other || clearly_faster(one.link_time, other->link_time)) return true;
  return other->repacked && !one.repacked && !clearly_faster(other->link_time, one.link_time);
}

/// Tries powers of two for an option that the user left open, from just above the algorithm's own
/// choice downwards.
void try_other_counts(Candidate& best, AlgorithmChoice choice, const AlgorithmOption& option,
                      const Problem& problem, const ExportOptions& options) {
  const int own = best.settings.at(option.key);
  const double ideal = best.ideal_link_time;
  for (auto count = static_cast<int>(std::bit_ceil(static_cast<unsigned>(own)));
       count >= std::max(option.least, 1) && (!best.lowered || best.lowered->repacked);
       count /= 2) {
    if (count == own || count > option.most) continue;
    choice.settings[option.key] = count;
    Candidate other = build_candidate(choice, problem, options);
    if (best.lowered ? clearly_faster(best.lowered->link_time, other.ideal_link_time)
                     : too_slow(other.ideal_link_time, ideal)) {
      if (count < own) return;
      continue;
    }
    lower_candidate(other, problem, options);
    if (other.lowered && !too_slow(other.lowered->link_time, ideal) &&
        is_better(*other.lowered, best.lowered)) {
      best = std::move(other);
    }
  }
}

std::string advice_for(const Candidate& candidate, const AlgorithmChoice& choice,
                       const Problem& problem, const ExportOptions& options) {
  if (!candidate.schedule || candidate.schedule->step_count() > large_schedule_steps)
    return estimated_advice(choice, candidate.settings, candidate.ideal_link_time, problem,
                            options);
  return tested_advice(choice, candidate.settings, *candidate.schedule, problem, options);
}

}  // namespace

Export export_algorithm(const AlgorithmChoice& choice, const Problem& problem,
                        const ExportOptions& options) {
  check_options(options);
  if (const auto over = limit_violation(problem.ranks(), max_runtime_ranks, "ranks"))
    throw LimitPassed("it does not fit {}: it {}; use fewer --ranks", options.runtime.name,
                      over->what);
  const ExportOptions effective = options_for(choice, options);
  const AlgorithmOption* automatic_option = nullptr;
  for (const AlgorithmOption& option : choice.algorithm.options) {
    if (is_parallelism_option(option) && choice.settings.at(option.key) == automatic)
      automatic_option = &option;
  }

  Candidate best =
      at_place(choice.label, [&] { return build_candidate(choice, problem, effective); });
  const double ideal = best.ideal_link_time;
  lower_candidate(best, problem, effective);
  const Settings own = best.settings;
  if (automatic_option != nullptr)
    at_place(choice.label,
             [&] { try_other_counts(best, choice, *automatic_option, problem, effective); });
  if (!best.lowered) {
    throw LimitPassed("{}: {}; {}", choice.label, best.failure,
                      advice_for(best, choice, problem, options));
  }

  const double packed = best.lowered->link_time;
  Export result = write_and_verify(*std::move(best.lowered), problem, effective);
  result.settings = best.settings;
  if (best.settings != own) {
    result.repacked = true;
    result.notes.push_back(
        fmt::format("it has {}={}, which suits the runtime better than {}", automatic_option->key,
                    best.settings.at(automatic_option->key), own.at(automatic_option->key)));
  }
  if (clearly_faster(ideal, packed)) {
    result.notes.push_back(
        fmt::format("to fit, it puts {:.0f}% more on its busiest link than the algorithm does",
                    100 * ((packed / ideal) - 1)));
  }
  if (choice.slices != automatic) {
    result.notes.emplace_back("slices are not in the file; the runtime chooses its own");
  }
  return result;
}

}  // namespace collsim::msccl
