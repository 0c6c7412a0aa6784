#include "sim/step/group_timer.hpp"

#include <algorithm>

#include "algorithms/builtin/nccl.hpp"
#include "algorithms/layout/layouts.hpp"
#include "algorithms/layout/rerouting.hpp"
#include "algorithms/registry.hpp"
#include "algorithms/size_limits.hpp"
#include "algorithms/symmetry/unfolding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/nccl/baseline.hpp"
#include "sim/nccl/protocols.hpp"

namespace collsim::steps {
namespace {

Group gpus_of_group(const PlacedStep& step, int group) {
  std::vector<int> members = step.workload->groups[group].members;
  for (int& member : members) member = step.gpus[member];
  return {members, static_cast<int>(step.fabric->gpus().size())};
}

}  // namespace

void choose_algorithms(StepRequest& request, const std::vector<std::string>& specs) {
  for (const std::string& spec : specs) {
    if (lower(spec) != "best") {
      request.algorithms.push_back(at_place("--algorithm", [&] { return choose_algorithm(spec); }));
      continue;
    }
    request.best = true;
    for (const Algorithm& algorithm : algorithms_and_nccl()) {
      if (!algorithm.needs_reducing_switches)
        request.algorithms.push_back(configure(algorithm, algorithm.name));
    }
  }
}

class GroupTimer::LoadCounter {
 public:
  explicit LoadCounter(const Striping& sharing) : sharing_(sharing) {}

  void add(const Path& path, double bytes) {
    if (bytes <= 0) return;
    for (const auto [link, share] : sharing_.pool_shares(path)) {
      Sum& sum = sums_[link];
      sum.bytes += bytes * share;
      ++sum.connections;
    }
  }

  std::vector<LinkLoad> loads(const Profile& costs, double stretch) const {
    std::vector<LinkLoad> loads;
    loads.reserve(sums_.size());
    for (const auto& [link, sum] : sums_) {
      loads.push_back(
          {link, sum.connections,
           stretch * sum.bytes / costs.usable_bandwidth(sharing_.pooled(link)).bytes_per_second()});
    }
    return loads;
  }

 private:
  struct Sum {
    double bytes = 0;
    int connections = 0;
  };
  const Striping& sharing_;
  std::map<LinkId, Sum> sums_;
};

GroupTimer::GroupTimer(const PlacedStep& step, int group, const StepRequest& request,
                       const Striping& sharing)
    : fabric_(step.fabric),
      group_(gpus_of_group(step, group)),
      request_(&request),
      sharing_(&sharing),
      nccl_profile_(costs_for_nccl(request.profile, *step.fabric)) {}

GroupTimer::Prepared& GroupTimer::prepared_for(const workloads::Call& call) {
  const workloads::Call key{call.collective, {}, call.root, call.matrix};
  if (const auto known = prepared_.find(key); known != prepared_.end()) return known->second;
  return prepared_
      .emplace(key, Prepared{{*fabric_, group_, call.collective, call.root, false, call.matrix}})
      .first->second;
}

const std::vector<Schedule>& GroupTimer::schedules_of(Prepared& prepared, int algorithm) const {
  const auto [entry, added] = prepared.schedules.try_emplace(algorithm);
  if (!added) return entry->second;
  const AlgorithmChoice& choice = request_->algorithms[algorithm];
  const auto usable = [&](const Link& link) { return request_->profile.usable_bandwidth(link); };
  try {
    const Problem problem = choice.algorithm.needs_reducing_switches
                                ? prepared.problem.with_reducing_switches()
                                : prepared.problem;
    entry->second =
        (FlowNetwork::can_repeat(SimGridDriver::fastest) ? make_folded_schedules : make_schedules)(
            choice, problem, usable);
  } catch (const InputError&) {
    entry->second.clear();  // it does not apply
  }
  return entry->second;
}

NcclPlan GroupTimer::nccl_plan(const workloads::Call& call, int algorithm) {
  if (!nccl_) nccl_ = std::make_unique<NcclModel>(*fabric_, group_);
  NcclCall asked = call_of(prepared_for(call).problem.shape(), call.size);
  const AlgorithmChoice* choice =
      algorithm == CallTiming::as_nccl ? nullptr : &request_->algorithms[algorithm];
  if (choice != nullptr) asked.max_channels = choice->settings.at("channels");
  NcclPlan plan = nccl_->plan(asked, choices_of(nccl_profile_), nccl_profile_);
  if (choice != nullptr && choice->slices != automatic) plan.slices = choice->slices;
  return plan;
}

std::optional<CallTiming> GroupTimer::time_as(const workloads::Call& call, int algorithm) {
  if (request_->runs_as_nccl(algorithm)) {
    const NcclPlan plan = nccl_plan(call, algorithm);
    const Prediction predicted = nccl_->predict_here(plan, nccl_profile_, SimGridDriver::fastest);
    return CallTiming{.timing = {.time = predicted.time,
                                 .slices = plan.slice_count(),
                                 .protocol = protocol_index(nccl_profile_, plan.method)},

                      .algorithm = algorithm,
                      .method = plan.method};
  }
  Prepared& prepared = prepared_for(call);
  const std::vector<Schedule>& schedules = schedules_of(prepared, algorithm);
  if (schedules.empty()) return std::nullopt;
  const Tuner& tuner =
      prepared.tuners.try_emplace(algorithm, schedules, *fabric_, request_->profile).first->second;
  try {
    return CallTiming{.timing = tuner.best(call.size, request_->algorithms[algorithm].slices),
                      .algorithm = algorithm};
  } catch (const InputError&) {
    return std::nullopt;  // it is too much work
  }
}

void GroupTimer::add_loads(const workloads::Call& call, TimedCall& timed) {
  LoadCounter counter(*sharing_);
  const bool nccl = request_->runs_as_nccl(timed.algorithm);
  const Profile& costs = (nccl ? nccl_profile_ : request_->profile).under(timed.timing.protocol);
  JobScale scale;
  if (nccl) {
    const NcclPlan plan = nccl_plan(call, timed.algorithm);
    if (is_all_pairs(call.collective)) require_pair_messages_fit(prepared_for(call).problem);
    nccl_->visit_transfers(plan, [&](const Path& path, double bytes) { counter.add(path, bytes); });
    scale = plan.closed_form->scale();
  } else {
    const Schedule& schedule =
        schedules_of(prepared_for(call), timed.algorithm)[timed.timing.schedule];
    const IdVector<ConnectionId, double> bytes = bytes_sent(schedule, call.size);
    for (const ConnectionId id : bytes.ids()) {
      const Path& path = schedule.connections[id].path;
      counter.add(path, bytes[id]);
      for (int copy = 1; schedule.folding && copy < schedule.folding->copies(); ++copy)
        counter.add(schedule.folding->moved(path, copy), bytes[id]);
    }
    scale = job_scale(schedule, PathKinds(schedule, *fabric_));
  }
  timed.loads =
      counter.loads(costs, job_costs(scale, costs, call.size, timed.timing.slices).stretch);
}

// Some of a call's latency passes while its busiest link is in use, and so is hidden when that link
// is shared. Timing it with half of the link shows how much is not.
Seconds GroupTimer::transfer_time(const workloads::Call& call, const TimedCall& timed) {
  if (timed.loads.empty()) return {};
  const LinkLoad busiest = std::ranges::max(timed.loads, {}, &LinkLoad::seconds);
  const Link& link = fabric_->link(busiest.link);
  const bool nccl = request_->runs_as_nccl(timed.algorithm);
  Profile halved = nccl ? nccl_profile_ : request_->profile;
  Profile& costs = halved.protocols.empty() ? halved : halved.protocols.at(timed.timing.protocol);
  ClassCosts slower = costs.costs(link);
  slower.efficiency /= 2;
  costs.classes[link.link_class] = slower;
  costs.classes_between_hosts.erase(link.link_class);
  Seconds time{};
  if (nccl) {
    time =
        nccl_->predict_here(nccl_plan(call, timed.algorithm), halved, SimGridDriver::fastest).time;
  } else {
    const Schedule& schedule =
        schedules_of(prepared_for(call), timed.algorithm)[timed.timing.schedule];
    time = Candidate(schedule, *fabric_, SimGridDriver::fastest)
               .simulate({&schedule, call.size, timed.timing.slices, {}, timed.timing.protocol},
                         halved)
               .time;
  }
  const Seconds busy(busiest.seconds);
  return std::min(std::max(timed.timing.time - (time - (2 * busy)), busy), timed.timing.time);
}

TimedCall GroupTimer::time(const workloads::Call& call) {
  std::optional<CallTiming> fastest;
  for (int algorithm = 0; algorithm < std::ssize(request_->algorithms); ++algorithm) {
    const std::optional<CallTiming> one = time_as(call, algorithm);
    if (one && (!fastest || one->timing.time < fastest->timing.time * (1 - rounding_error)))
      fastest = one;
  }
  if (!fastest) fastest = time_as(call, CallTiming::as_nccl);
  TimedCall timed{fastest.value_or(CallTiming{})};
  add_loads(call, timed);
  timed.transfer = transfer_time(call, timed);
  Prepared& prepared = prepared_for(call);
  if (!prepared.floor)
    prepared.floor =
        floor_of(prepared.problem, compute_bound(prepared.problem), request_->profile, true);
  timed.floor = std::min(prepared.floor->at(call.size), timed.timing.time);
  return timed;
}

Job GroupTimer::job(const workloads::Call& call, const CallTiming& timing) {
  Job job{nullptr, call.size, timing.timing.slices, {}, timing.timing.protocol};
  if (request_->runs_as_nccl(timing.algorithm)) {
    const NcclPlan plan = nccl_plan(call, timing.algorithm);
    job = nccl_->job(plan, nccl_profile_);
  } else {
    job.schedule = &unfolded_.emplace_back(
        unfolded(schedules_of(prepared_for(call), timing.algorithm)[timing.timing.schedule]));
  }
  job.gpus = prepared_for(call).problem.nodes();
  return job;
}

}  // namespace collsim::steps
