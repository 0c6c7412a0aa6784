#include "validation/prediction/predict_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "algorithms/registry.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/tuning.hpp"
#include "validation/prediction/probe_fit.hpp"
#include "validation/runner/host_probes.hpp"
#include "validation/runner/planning.hpp"

namespace collsim::real {
namespace {

void add_caveats(const RunRecord& record, Validation& validation) {
  std::vector<std::string>& notes = validation.notes;
  const bool shared_host = !validation.shared_host.empty();
  if (shared_host) {
    notes.push_back(fmt::format(
        "The ranks talked over loopback, so the prediction is of their host's cores and memory, "
        "which keep {:.1f} of the {} ranks at full speed. To check the fabric's links, give "
        "--emulate, or run across hosts.",
        validation.shared_host.back().parallel_ranks, record.group.size()));
  } else if (record.backend != "nccl" && std::cmp_less(record.hosts, record.group.size())) {
    notes.emplace_back(
        "Ranks shared a host, so its cores and memory limit them. This prediction knows only the "
        "fabric's links.");
  }
  if (record.backend == "gloo" || record.backend == "nccl") {
    notes.push_back(fmt::format(
        "The {} back end runs a schedule in rounds, and the simulation does not.", record.backend));
  }
  if (shared_host) return;
  if (record.backend == "tcp" || record.backend == "gloo") notes.emplace_back(tcp_caveat);
  const auto overlapped = [](const RunRecord::Result& result) { return result.batch > 1; };
  if (is_rooted(record.collective) && std::ranges::any_of(record.results, overlapped))
    notes.emplace_back(
        "Calls of a rooted collective overlap within a batch, and so look faster; run with --batch "
        "1.");
}

/// Rebuilds the schedules that were run, once for each algorithm.
class ScheduleCache {
 public:
  explicit ScheduleCache(const Problem& problem) : problem_(problem) {}

  /// Throws an InputError if the result has no schedule, or the rebuilt one has another
  /// fingerprint.
  const Schedule& schedule_for(const RunRecord::Result& result) {
    if (result.spec.empty())
      throw InputError("a library's own collective has no schedule to simulate");
    if (result.block_elements == 0) throw InputError("a size of 0 moves nothing");
    std::shared_ptr<const Routine>& routine = routines_[result.spec];
    if (!routine) {
      AlgorithmChoice choice = choose_algorithm(result.spec);
      routine = make_routine(result.spec, choice, make_schedule(choice, problem_));
      // Version 0.2.0 built schedules on each NVSwitch plane, and not on the pooled planes.
      if (routine->census.fingerprint != result.fingerprint) {
        choice.algorithm.adaptable = false;
        // Nor did it pack the phases of a forest together.
        if (choice.settings.contains("phases")) choice.settings["phases"] = 1;
        routine = make_routine(result.spec, choice, make_schedule(choice, problem_));
      }
    }
    if (routine->census.fingerprint != result.fingerprint)
      throw InputError(
          "the schedule that was run is not the one for this fabric; run again with --fabric");
    return routine->schedule;
  }

 private:
  const Problem& problem_;
  std::map<std::string, std::shared_ptr<const Routine>> routines_;
};

Seconds predicted_time(const Problem& problem, const RunRecord& record,
                       const RunRecord::Result& result, const Schedule& schedule,
                       const Validation& validation, SimGridDriver driver) {
  const int slices = result.observation.options.at("slices");
  if (validation.shared_host.empty()) {
    const Bytes size = padded_size(problem.shape(), result.block_elements, record.type);
    return simulate_best({&schedule, 1}, problem.fabric(), validation.profile, size, slices, driver)
        .time;
  }
  const Bytes probed = host_probe_size(problem.shape(), result.block_elements, record.type);
  return simulate_shared_host(schedule, bind_sizes(schedule, result.block_elements, slices),
                              record.type, nearest_costs(validation.shared_host, probed),
                              result.batch);
}

}  // namespace

Problem problem_of(const RunRecord& record, const Fabric& fabric) {
  if (std::cmp_not_equal(record.world_size, fabric.gpus().size())) {
    throw InputError("the run had {}, but the fabric has {}", counted(record.world_size, "rank"),
                     counted(fabric.gpus().size(), "GPU"));
  }
  return {fabric,
          Group(record.group, record.world_size).with_outside_relays(record.relay),
          record.collective,
          record.root,
          false,
          record.matrix};
}

Validation predict_run(const Problem& problem, const RunRecord& record,
                       const std::optional<Profile>& profile, SimGridDriver driver) {
  Validation validation{.skipped = record.skipped, .failure = record.failure};
  if (profile) {
    validation.profile = *profile;
  } else if (record.rates) {
    validation.profile = fit_probes(problem, record, validation.notes, driver);
    validation.shared_host = fit_host_costs(record.host_probes, problem.ranks());
    // The fit's warnings are about links, which a shared host does not use.
    if (!validation.shared_host.empty()) validation.notes.clear();
  } else {
    validation.notes.emplace_back(
        "The run has no probes, so only links are charged; run with --probe, or give --profile.");
  }
  add_caveats(record, validation);

  ScheduleCache schedules(problem);
  for (const RunRecord::Result& result : record.results) {
    Observation observation = result.observation;
    try {
      observation.predicted = predicted_time(problem, record, result,
                                             schedules.schedule_for(result), validation, driver);
      validation.observations.push_back(std::move(observation));
    } catch (const InputError& error) {
      if (!result.spec.empty() && result.block_elements > 0) ++validation.unpredicted;
      validation.skipped.push_back(
          {fmt::format("{} at {}", observation.algorithm, to_string(observation.size)),
           error.what()});
    }
  }
  if (!validation.observations.empty()) return validation;
  if (!record.failure.empty() && validation.unpredicted == 0) throw RunError("{}", record.failure);
  if (record.results.empty()) throw InputError("the run has no results");
  throw InputError("nothing can be predicted; {}: {}", validation.skipped.back().algorithm,
                   validation.skipped.back().reason);
}

}  // namespace collsim::real
