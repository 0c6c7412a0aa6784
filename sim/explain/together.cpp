#include "sim/explain/together.hpp"

#include <algorithm>

#include "sim/explain/trace.hpp"
#include "sim/isolation.hpp"
#include "sim/simulate.hpp"
#include "topologies/error.hpp"

namespace collsim {
namespace {

/// Leaves out the algorithms that `other` lacks.
void keep_common(Comparison& comparison, const Comparison& other) {
  for (const Skipped& skipped : other.skipped) {
    const auto found = std::ranges::find(comparison.algorithms, skipped.algorithm);
    if (found == comparison.algorithms.end()) continue;
    comparison.schedules.erase(comparison.schedules.begin() +
                               (found - comparison.algorithms.begin()));
    comparison.algorithms.erase(found);
    std::erase_if(comparison.results,
                  [&](const Result& result) { return result.algorithm == skipped.algorithm; });
    comparison.skipped.push_back(skipped);
  }
  if (comparison.algorithms.empty()) throw InputError("no algorithm applies to all the groups");
}

std::vector<Job> jobs_of(const JointComparison& joint, std::size_t result) {
  std::vector<Job> jobs;
  for (const GroupComparison& group : joint.groups) {
    jobs.push_back(job_of(group.comparison, result));
    jobs.back().gpus = group.problem.nodes();
  }
  return jobs;
}

void set_time(Result& result, Seconds time) {
  for (auto* rate : {&result.algbw_gigabytes, &result.busbw_gigabytes, &result.fraction_of_bound}) {
    if (*rate) **rate *= result.time / time;
  }
  result.time = time;
}

/// The simulation has one protocol for all groups: that of the group that takes longest.
void agree_on_protocols(JointComparison& joint) {
  for (std::size_t i = 0; i < joint.groups.front().alone.size(); ++i) {
    const auto slowest = std::ranges::max_element(
        joint.groups, {}, [i](const GroupComparison& group) { return group.alone[i]; });
    const Result leader = slowest->comparison.results[i];
    for (GroupComparison& group : joint.groups) {
      group.comparison.results[i].timing.protocol = leader.timing.protocol;
      group.comparison.results[i].protocol = leader.protocol;
    }
  }
}

struct GroupOutcome {
  Seconds time;
  Seconds alone;
  CriticalPath path;
};

void run_together(JointComparison& joint, const CompareRequest& request, bool explain) {
  const Fabric& fabric = joint.groups.front().problem.fabric();
  const auto count = static_cast<int>(joint.groups.front().alone.size());
  const auto simulate_result = [&](int result) {
    const std::vector<Job> jobs = jobs_of(joint, result);
    const Timeline timeline =
        simulate_together(jobs, fabric, request.profile, explain, request.driver);
    std::vector<GroupOutcome> outcomes(jobs.size());
    for (int job = 0; job < std::ssize(jobs); ++job) {
      Seconds alone = joint.groups[job].alone[result];
      if (jobs.size() > 1 && !request.profile.protocols.empty())
        alone = simulate_together({&jobs[job], 1}, fabric, request.profile, false, request.driver)
                    .jobs.front()
                    .time;
      outcomes[job] = {timeline.jobs[job].time, alone, critical_path(timeline, job)};
    }
    return list_to_bytes(outcomes) + list_to_bytes(bytes_by_link(timeline, jobs, fabric));
  };
  int done = 0;
  if (explain) joint.traffic.resize(count);
  run_in_processes(count, request.jobs, simulate_result, [&](int result, std::string_view bytes) {
    const std::size_t split = joint.groups.size() * sizeof(GroupOutcome);
    const auto outcomes = list_from_bytes<GroupOutcome>(bytes.substr(0, split));
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      set_time(joint.groups[i].comparison.results[result], outcomes[i].time);
      joint.groups[i].alone[result] = outcomes[i].alone;
      if (explain) joint.groups[i].paths[result] = outcomes[i].path;
    }
    if (explain) {
      const auto loads = list_from_bytes<Bytes>(bytes.substr(split));
      joint.traffic[result] = {{loads.begin(), loads.end()},
                               std::ranges::max(outcomes, {}, &GroupOutcome::time).time};
    }
    if (request.progress) request.progress(++done, count);
  });
}

}  // namespace

std::optional<double> GroupComparison::slowdown(std::size_t result) const {
  if (alone[result] <= Seconds{}) return std::nullopt;
  return comparison.results[result].time / alone[result];
}

JointComparison compare_together(std::span<const Problem> problems, const CompareRequest& request,
                                 bool explain) {
  JointComparison joint;
  for (const Problem& problem : problems) {
    const auto alone = [&] { return compare(problem, request); };
    const std::string place = fmt::format("group {}", joint.groups.size());
    joint.groups.push_back({problem, problems.size() > 1 ? at_place(place, alone) : alone()});
  }
  for (GroupComparison& group : joint.groups) {
    for (const GroupComparison& other : joint.groups) {
      if (&other != &group) keep_common(group.comparison, other.comparison);
    }
    for (const Result& result : group.comparison.results) group.alone.push_back(result.time);
    if (explain) group.paths.resize(group.alone.size());
  }
  agree_on_protocols(joint);
  if (explain || problems.size() > 1) run_together(joint, request, explain);
  for (GroupComparison& group : joint.groups) mark_winners(group.comparison);
  return joint;
}

std::size_t headline_result(const JointComparison& joint) {
  const std::vector<Result>& results = joint.groups.front().comparison.results;
  const Bytes largest = std::ranges::max(results, {}, &Result::size).size;
  std::size_t best = 0;
  Seconds least = Seconds::max();
  for (std::size_t i = 0; i < results.size(); ++i) {
    Seconds last{};
    for (const GroupComparison& group : joint.groups)
      last = std::max(last, group.comparison.results[i].time);
    if (results[i].size != largest || last >= least * (1 - 1e-9)) continue;
    best = i;
    least = last;
  }
  return best;
}

std::string trace_of(const JointComparison& joint, std::size_t result, const Profile& profile) {
  const GroupComparison& first = joint.groups.front();
  const Result& shown = first.comparison.results[result];
  const std::vector<Job> jobs = jobs_of(joint, result);
  const Fabric& fabric = first.problem.fabric();
  return perfetto_trace(fmt::format("{} at {}", shown.algorithm, to_string(shown.size)),
                        simulate_together(jobs, fabric, profile, true), jobs, fabric);
}

}  // namespace collsim
