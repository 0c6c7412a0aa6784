// The number of channels or trees with which an algorithm fits a runtime best.
#include <algorithm>
#include <bit>

#include "algorithms/msccl/lowering.hpp"
#include "algorithms/msccl/remedies.hpp"

namespace collsim::msccl {
namespace {

/// Above this many steps, a schedule is sized up before it is verified, and no remedy is tried.
constexpr std::int64_t many_steps = 50'000;

/// True for the built-in `direct`, in which a rank has every other rank as a peer. An XML file or a
/// custom algorithm can have that name, but has other options.
bool connects_all_pairs(const AlgorithmChoice& choice) {
  return choice.algorithm.name == "direct" && choice.settings.contains("window");
}

/// One schedule of an algorithm, and its packing if it has one.
struct Attempt {
  Settings settings{};  ///< as they were resolved
  double ideal_link_time = 0;
  std::optional<Schedule> schedule{};  ///< empty if it was refused before it was verified
  std::string refusal{};
  std::optional<Lowered> lowered{};
};

Attempt build(AlgorithmChoice choice, const Problem& problem, const ExportOptions& options) {
  Attempt attempt;
  choice.algorithm.build = [&, own = choice.algorithm.build](const Problem& shown,
                                                             const Settings& settings) {
    attempt.settings = settings;
    // All pairs of many ranks take long to build, and their number of peers is known.
    if (connects_all_pairs(choice) &&
        std::int64_t{problem.ranks()} * problem.ranks() > many_steps) {
      require_peers(problem.ranks() - 1, problem, options);
    }
    Schedule schedule = own(shown, settings);
    for (const auto& [key, value] : schedule.choices) attempt.settings[key] = value;
    if (schedule.step_count() > many_steps) {
      attempt.ideal_link_time = link_time(schedule, shown.fabric());
      require_room(schedule, problem, options);
    }
    return schedule;
  };
  try {
    attempt.schedule = make_schedule(choice, problem);
    attempt.ideal_link_time = link_time(*attempt.schedule, problem.fabric());
  } catch (const LimitPassed& passed) {
    attempt.refusal = passed.what();
  }
  return attempt;
}

void pack(Attempt& attempt, const Problem& problem, const ExportOptions& options) {
  try {
    if (attempt.schedule) attempt.lowered = lower_schedule(*attempt.schedule, problem, options);
  } catch (const LimitPassed& passed) {
    attempt.refusal = passed.what();
  }
}

/// A file that was not repacked pipelines better, so it wins a tie.
bool is_better(const Lowered& one, const std::optional<Lowered>& other) {
  if (!other || clearly_faster(one.link_time, other->link_time)) return true;
  return other->repacked && !one.repacked && !clearly_faster(other->link_time, one.link_time);
}

/// Tries powers of two for an option that the user left open, from just above the algorithm's own
/// choice downwards.
void try_other_counts(Attempt& best, AlgorithmChoice choice, const AlgorithmOption& option,
                      const Problem& problem, const ExportOptions& options) {
  const int own = best.settings.at(option.key);
  const double ideal = best.ideal_link_time;
  for (auto count = static_cast<int>(std::bit_ceil(static_cast<unsigned>(own)));
       count >= std::max(option.least, 1) && (!best.lowered || best.lowered->repacked);
       count /= 2) {
    if (count == own || count > option.most) continue;
    choice.settings[option.key] = count;
    Attempt other = build(choice, problem, options);
    if (best.lowered ? clearly_faster(best.lowered->link_time, other.ideal_link_time)
                     : too_slow(other.ideal_link_time, ideal)) {
      if (count < own) return;
      continue;
    }
    pack(other, problem, options);
    if (other.lowered && !too_slow(other.lowered->link_time, ideal) &&
        is_better(*other.lowered, best.lowered)) {
      best = std::move(other);
    }
  }
}

std::string advice_for(const Attempt& attempt, const AlgorithmChoice& choice,
                       const Problem& problem, const ExportOptions& options) {
  if (!attempt.schedule || attempt.schedule->step_count() > many_steps)
    return estimated_advice(choice, attempt.settings, attempt.ideal_link_time, problem, options);
  return tested_advice(choice, attempt.settings, *attempt.schedule, problem, options);
}

}  // namespace

Export export_algorithm(const AlgorithmChoice& choice, const Problem& problem,
                        const ExportOptions& options) {
  check_options(options);
  if (const auto over = excess(problem.ranks(), most_ranks, "ranks"))
    throw LimitPassed("it does not fit {}: it {}; use fewer --ranks", options.runtime.name,
                      over->what);
  const ExportOptions kept = options_for(choice, options);
  const AlgorithmOption* open = nullptr;
  for (const AlgorithmOption& option : choice.algorithm.options) {
    if (counts_shares(option) && choice.settings.at(option.key) == automatic) open = &option;
  }

  Attempt best = at_place(choice.label, [&] { return build(choice, problem, kept); });
  const double ideal = best.ideal_link_time;
  pack(best, problem, kept);
  const Settings own = best.settings;
  if (open != nullptr)
    at_place(choice.label, [&] { try_other_counts(best, choice, *open, problem, kept); });
  if (!best.lowered) {
    throw LimitPassed("{}: {}; {}", choice.label, best.refusal,
                      advice_for(best, choice, problem, options));
  }

  const double packed = best.lowered->link_time;
  Export result = finish(*std::move(best.lowered), problem, kept);
  result.settings = best.settings;
  if (best.settings != own) {
    result.repacked = true;
    result.notes.push_back(fmt::format("it has {}={}, which suits the runtime better than {}",
                                       open->key, best.settings.at(open->key), own.at(open->key)));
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
