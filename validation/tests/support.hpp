// Helpers that run small jobs within a test's process.
#pragma once

#include <future>

#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"
#include "validation/runner/planning.hpp"
#include "validation/runner/run_rank.hpp"

namespace collsim::real::test {

using namespace collsim::test;

/// Returns settings that make the fewest calls: each point is checked after its first call, and
/// again after the timed call.
inline JobSettings quick_settings(Reduction reduction = {}) {
  return {.reduction = reduction, .repeats = {0, 1, 2}, .timeout = Seconds(120), .spin = {}};
}

/// Starts `work` on a thread for each rank, with a rendezvous on loopback. Returns their futures.
template <class Work>
auto on_threads(int ranks, const Work& work) {
  Rendezvous rendezvous = open_rendezvous(ranks, Address::loopback());
  std::vector<std::future<decltype(work(rendezvous))>> results;
  for (int rank = 0; rank < ranks; ++rank) {
    rendezvous.launch.rank = rank;
    results.push_back(std::async(std::launch::async, work, rendezvous));
  }
  return results;
}

inline JobResult run_on_threads(const Job& job, int ranks, const RankHooks& hooks = {}) {
  return on_threads(ranks,
                    [&](const Rendezvous& rendezvous) { return run_rank(job, rendezvous, hooks); })
      .front()
      .get();
}

inline testing::AssertionResult gives_exact_results(const Job& job, int ranks,
                                                    const RankHooks& hooks = {}) {
  const JobResult result = run_on_threads(job, ranks, hooks);
  if (job.points.empty() || result.points.size() != job.points.size())
    return testing::AssertionFailure() << "nothing ran";
  for (std::size_t i = 0; i < job.points.size(); ++i) {
    if (result.points[i].wrong == 0) continue;
    return testing::AssertionFailure()
           << to_string(job.shape.collective) << " on " << job.shape.ranks << " ranks, "
           << job.points[i].label() << ": " << result.points[i].first_wrong;
  }
  return testing::AssertionSuccess();
}

/// Returns a job with each of the `specs` that applies: on no elements, on fewer than there are
/// ranks, and on a prime number of them, in one slice and in more slices than a connection has
/// slots.
inline Job edge_case_job(const Problem& problem, const JobSettings& settings,
                         const std::vector<std::string>& specs) {
  Job job{settings, problem.group(), problem.shape()};
  const std::uint64_t element = size_of(settings.reduction.type);
  for (const std::string& spec : specs) {
    const AlgorithmChoice choice = choose_algorithm(spec);
    if (choice.algorithm.needs_reducing_switches ||
        std::ranges::count(choice.algorithm.collectives, problem.collective()) == 0)
      continue;
    const auto routine = make_routine(spec, choice, make_schedule(choice, problem));
    for (const auto& [count, slices] :
         {std::pair(0, 1), {problem.ranks() - 1, 3}, {1009, 1}, {2503, 11}})
      job.points.push_back(make_point(routine, {count * element}, slices, settings));
  }
  return job;
}

inline std::vector<std::string> algorithm_names() {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms()) names.push_back(algorithm.name);
  return names;
}

}  // namespace collsim::real::test
