// The number of channels or trees with which an algorithm fits a runtime best.
#include <algorithm>
#include <bit>

#include "algorithms/msccl/lowering.hpp"
#include "algorithms/msccl/remedies.hpp"

namespace collsim::msccl {
namespace {

/// A default never gives up more than half of the algorithm's bandwidth to fit.
constexpr double most_slowdown = 2.05;
/// Above this many steps, a schedule is sized up before it is verified, and no remedy is tried.
constexpr std::int64_t many_steps = 50'000;

/// Whether the option counts rings, trees or copies, each with its share of the data.
bool counts_shares(const AlgorithmOption& option) {
  return option.key == "channels" || option.key == "k" || option.key == "instances";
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
    if (spec_name(choice.label) == "direct" &&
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
  const double slowest = most_slowdown * best.ideal_link_time;
  for (auto count = static_cast<int>(std::bit_ceil(static_cast<unsigned>(own)));
       count >= std::max(option.least, 1) && (!best.lowered || best.lowered->repacked);
       count /= 2) {
    if (count == own || count > option.most) continue;
    choice.settings[option.key] = count;
    Attempt other = build(choice, problem, options);
    if (best.lowered ? clearly_faster(best.lowered->link_time, other.ideal_link_time)
                     : other.ideal_link_time > slowest) {
      if (count < own) return;
      continue;
    }
    pack(other, problem, options);
    if (other.lowered && is_better(*other.lowered, best.lowered)) best = std::move(other);
  }
}

/// For a schedule too large to try remedies on: the most shares that counting does not rule out.
std::string fewer_shares(const Attempt& attempt, const AlgorithmChoice& choice,
                         const Problem& problem, const ExportOptions& options) {
  const auto option = std::ranges::find_if(choice.algorithm.options, counts_shares);
  if (option == choice.algorithm.options.end()) return "";
  Settings settings = choice.settings;
  const auto own = static_cast<unsigned>(std::max(attempt.settings.at(option->key), 1));
  for (auto count = static_cast<int>(std::bit_floor(own - 1)); count >= 1; count /= 2) {
    settings[option->key] = count;
    try {
      require_room(choice.algorithm.build(problem, settings), problem, options);
      return fmt::format("; {}={} in --algorithm may fit, but with less bandwidth", option->key,
                         count);
    } catch (const InputError&) {
      continue;
    }
  }
  return "";
}

std::string advice_for(const Attempt& attempt, const AlgorithmChoice& choice,
                       const Problem& problem, const ExportOptions& options) {
  if (!attempt.schedule || attempt.schedule->step_count() > many_steps)
    return "use fewer --ranks or another algorithm" +
           fewer_shares(attempt, choice, problem, options);
  std::string advice;
  for (const std::string& remedy :
       remedies(choice, attempt.settings, *attempt.schedule, problem, options)) {
    advice += (advice.empty() ? "it fits with " : ", or with ") + remedy;
  }
  return advice.empty() ? "no one option makes it fit, so use fewer --ranks or another algorithm"
                        : advice;
}

}  // namespace

Export export_algorithm(const AlgorithmChoice& choice, const Problem& problem,
                        const ExportOptions& options) {
  check_options(options);
  if (const auto over = excess(problem.ranks(), most_ranks, "ranks"))
    throw LimitPassed("it does not fit {}: it {}; use fewer --ranks", options.runtime.name,
                      over->what);
  ExportOptions kept = options;
  const AlgorithmOption* open = nullptr;
  for (const AlgorithmOption& option : choice.algorithm.options) {
    if (!counts_shares(option)) continue;
    const int value = choice.settings.at(option.key);
    if (value == automatic) {
      open = &option;
    } else if (!std::has_single_bit(static_cast<unsigned>(value))) {
      kept.power_of_two_chunks = false;  // the user asked for these shares
    }
  }

  Attempt best = at_place(choice.label, [&] { return build(choice, problem, kept); });
  const double ideal = best.ideal_link_time;
  pack(best, problem, kept);
  const Settings own = best.settings;
  if (open != nullptr)
    at_place(choice.label, [&] { try_other_counts(best, choice, *open, problem, kept); });
  if (!best.lowered) {
    throw LimitPassed("{}: {}; {}", choice.label, best.refusal,
                      advice_for(best, choice, problem, kept));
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
