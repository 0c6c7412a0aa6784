#pragma once

#include <future>

#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"
#include "validation/runner/planning.hpp"
#include "validation/runner/run_rank.hpp"

namespace collsim::real::test {

using namespace collsim::test;

/// Each point is checked in its first call, and again after two more in a row.
inline JobSettings brief(Reduction reduction = {}) {
  return {.reduction = reduction, .repeats = {0, 1, 2}, .timeout = Seconds(120), .spin = {}};
}

/// Each rank is a thread, and they talk over loopback.
template <class Work>
auto on_threads(int ranks, const Work& work) {
  Meeting meeting = open_meeting(ranks, Address::loopback());
  std::vector<std::future<decltype(work(meeting))>> results;
  for (int rank = 0; rank < ranks; ++rank) {
    meeting.launch.rank = rank;
    results.push_back(std::async(std::launch::async, work, meeting));
  }
  return results;
}

inline JobResult run_on_threads(const Job& job, int ranks, const Equipment& equipment = {}) {
  return on_threads(ranks,
                    [&](const Meeting& meeting) { return run_rank(job, meeting, equipment); })
      .front()
      .get();
}

inline testing::AssertionResult runs_right(const Job& job, int ranks,
                                           const Equipment& equipment = {}) {
  const JobResult result = run_on_threads(job, ranks, equipment);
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

/// Every algorithm that applies, on no elements, on fewer than there are ranks, and on a prime
/// number of them in one slice and in more than a connection holds.
inline Job awkward_job(const Problem& problem, const JobSettings& settings,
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
