#include "sim/compare.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "algorithms/registry.hpp"
#include "base/error.hpp"
#include "base/os/isolation.hpp"

namespace collsim {
namespace {

struct Entrant {
  AlgorithmChoice choice;
  std::vector<Schedule> schedules;
  std::optional<std::string> refusal{};  ///< of a simulation that would be too much work
};

std::vector<Entrant> enter(const Problem& problem, const CompareRequest& request,
                           std::vector<Skipped>& skipped) {
  constexpr std::int64_t most_operations = 2'000'000'000;
  const auto usable = [&](const Link& link) { return request.profile.usable_bandwidth(link); };
  std::vector<Entrant> entrants;
  for (const AlgorithmChoice& choice : request.algorithms) {
    if (std::ranges::any_of(
            entrants, [&](const Entrant& other) { return other.choice.label == choice.label; })) {
      continue;
    }
    entrants.push_back(
        {choice, at_place(choice.label, [&] { return make_schedules(choice, problem, usable); })});
    const std::int64_t steps = entrants.back().schedules.front().step_count();
    if (steps * choice.slices > most_operations) {
      throw InputError(
          "{}: that is over {} slices of steps to simulate; use fewer slices: slices={} would fit",
          choice.label, most_operations, most_operations / steps);
    }
  }
  if (!entrants.empty()) return entrants;

  for (const Algorithm& algorithm : algorithms()) {
    const AlgorithmChoice choice = configure(algorithm, algorithm.name);
    try {
      std::vector<Schedule> schedules = make_schedules(choice, problem, usable);
      entrants.push_back({choice, std::move(schedules)});
    } catch (const InputError& error) {
      skipped.push_back({algorithm.name, error.what()});
    }
  }
  if (entrants.empty()) {
    std::string reasons;
    for (const Skipped& one : skipped)
      reasons += fmt::format("\n  {}: {}", one.algorithm, one.reason);
    throw InputError("no algorithm applies:{}", reasons);
  }
  return entrants;
}

Timing time_of(const Entrant& entrant, const Tuner& tuner, Bytes size) {
  try {
    return tuner.best(size, entrant.choice.slices);
  } catch (const RunError& error) {
    throw RunError("{} at {}: {}", entrant.choice.label, to_string(size), error.what());
  }
}

// The first byte of a reply says which follows: a Timing, or why the entrant is refused.
constexpr char timed = 't';
constexpr char refused = 'r';

std::string reply_of(const Entrant& entrant, const Tuner& tuner, Bytes size, bool may_skip) {
  if (entrant.refusal) return refused + *entrant.refusal;
  try {
    return timed + to_bytes(time_of(entrant, tuner, size));
  } catch (const InputError& error) {
    if (may_skip) return refused + std::string(error.what());
    throw InputError("{}: {}", entrant.choice.label, error.what());
  }
}

/// Moves the entrants into the comparison, and takes out the results of those that were refused.
void take_finishers(Comparison& comparison, std::vector<Entrant>& entrants) {
  std::vector<Result> results;
  for (std::size_t point = 0; point < comparison.results.size(); ++point) {
    if (!entrants[point % entrants.size()].refusal)
      results.push_back(std::move(comparison.results[point]));
  }
  comparison.results = std::move(results);
  for (Entrant& entrant : entrants) {
    if (entrant.refusal) {
      comparison.skipped.push_back({entrant.choice.label, *entrant.refusal});
    } else {
      comparison.algorithms.push_back(entrant.choice.label);
      comparison.schedules.push_back(std::move(entrant.schedules));
    }
  }
  if (comparison.algorithms.empty()) throw InputError("{}", comparison.skipped.back().reason);
}

Result result_of(const Entrant& entrant, const Bound& bound, Bytes size, Timing timing) {
  Result result{entrant.choice.label, entrant.choice.settings, size, timing.time};
  for (const auto& [key, value] : entrant.schedules[timing.schedule].choices)
    result.settings[key] = value;
  result.settings["slices"] = timing.slices;
  result.timing = timing;
  result.search_cut_short = timing.search_cut_short;
  if (timing.time <= Seconds{}) return result;
  const Shape& shape = entrant.schedules.front().shape;
  const double algbw = static_cast<double>(size.count) / timing.time.count() / 1e9;
  result.algbw_gigabytes = algbw;
  result.busbw_gigabytes = algbw * bus_factor(shape.collective, shape.ranks);
  if (!bound.algbw) return result;
  const double fraction = algbw / bound.algbw->gigabytes_per_second();
  if (fraction > 1 + rounding_error) {
    throw RunError("{} at {} simulates at {} times the bound, which is a fault in collsim",
                   result.algorithm, to_string(size), fraction);
  }
  result.fraction_of_bound = std::min(fraction, 1.0);
  return result;
}

}  // namespace

Comparison compare(const Problem& problem, const CompareRequest& request) {
  // Asking for such an algorithm is assuming that switches reduce, which has a bound of its own.
  const bool assumes_more =
      !problem.switches_reduce() &&
      std::ranges::any_of(request.algorithms, [](const AlgorithmChoice& choice) {
        return choice.algorithm.needs_reducing_switches;
      });
  const Problem posed = assumes_more ? problem.with_reducing_switches() : problem;
  Comparison comparison;
  std::vector<Entrant> entrants = enter(posed, request, comparison.skipped);

  const bool bound_known = request.bound && !(assumes_more && request.bound->algbw);
  comparison.bound = bound_known ? *request.bound : compute_bound(posed);

  std::vector<Tuner> tuners;
  tuners.reserve(entrants.size());
  for (const Entrant& entrant : entrants)
    tuners.emplace_back(entrant.schedules, posed.fabric(), request.profile, request.driver);

  const std::size_t width = entrants.size();
  const auto total = static_cast<int>(width * request.sizes.size());
  comparison.results.resize(total);
  int done = 0;
  Watchers watchers;
  if (request.failed) {
    watchers.failed = [&](int point, const std::string& reason) {
      comparison.results[point] = {.algorithm = entrants[point % width].choice.label,
                                   .settings = entrants[point % width].choice.settings,
                                   .size = request.sizes[point / width],
                                   .failed = true};
      if (request.progress) request.progress(++done, total);
      request.failed(request.sizes[point / width], reason);
    };
  }
  run_in_processes(
      total, request.jobs,
      [&](int point) {
        return reply_of(entrants[point % width], tuners[point % width],
                        request.sizes[point / width],
                        request.algorithms.empty() && !request.failed);
      },
      [&](int point, const std::string& reply) {
        if (request.progress) request.progress(++done, total);
        const std::string bytes = reply.substr(1);
        if (reply.front() == refused) {
          entrants[point % width].refusal = bytes;
          return;
        }
        comparison.results[point] =
            result_of(entrants[point % width], comparison.bound, request.sizes[point / width],
                      from_bytes<Timing>(bytes));
        if (!request.profile.protocols.empty()) {
          Result& result = comparison.results[point];
          result.protocol = request.profile.under(result.timing.protocol).name;
        }
        if (request.finished) request.finished(comparison.results[point]);
      },
      watchers);
  take_finishers(comparison, entrants);
  mark_winners(comparison);
  return comparison;
}

Job job_of(const Comparison& comparison, std::size_t result) {
  const Result& chosen = comparison.results[result];
  return {&comparison.schedules[result % comparison.algorithms.size()][chosen.timing.schedule],
          chosen.size,
          chosen.timing.slices,
          {},
          chosen.timing.protocol};
}

void mark_winners(Comparison& comparison) {
  const std::size_t width = comparison.algorithms.size();
  for (std::size_t first = 0; first < comparison.results.size(); first += width) {
    const std::span<Result> results = std::span(comparison.results).subspan(first, width);
    double fastest = std::numeric_limits<double>::infinity();
    for (const Result& result : results) {
      if (!result.failed) fastest = std::min(fastest, result.time.count());
    }
    for (Result& result : results)
      result.winner = !result.failed && result.time.count() <= fastest * (1 + rounding_error);
  }
}

}  // namespace collsim
