#include "sim/nccl/model.hpp"

#include <algorithm>
#include <cmath>

#include "algorithms/algorithm.hpp"
#include "algorithms/size_limits.hpp"
#include "base/os/isolation.hpp"
#include "sim/nccl/choice.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/nccl/range.hpp"
#include "sim/simulate.hpp"

namespace collsim {
namespace {

constexpr int max_processes = 8;
constexpr std::uint64_t max_effort = 10'000'000;  // two seconds, where no shortcut helps

/// A thread that drives several GPUs may enqueue calls more slowly than they finish.
Seconds enqueue_time(const NcclCall& call, double enqueue_us) {
  const int calls = is_personalised(call.collective) ? 2 : 1;  // sends, and receives
  return Seconds(call.gpus_per_thread > 1 ? enqueue_us * call.gpus_per_thread * calls * 1e-6 : 0);
}

}  // namespace

Seconds NcclPlan::estimate(const Profile& costs, double enqueue_us) const {
  const ClosedFormTime result = closed_form->time(costs, call.size, slices);
  return std::max(call.back_to_back ? result.back_to_back : result.time,
                  enqueue_time(call, enqueue_us));
}

bool NcclPlan::is_simulated() const {
  constexpr double max_connections = 20'000;  // each costs as much as many messages
  constexpr double max_messages = 500'000;
  const bool ring = method.algorithm == NcclAlgorithm::ring && !is_rooted(call.collective);
  return closed_form->messages() * slice_count() <= max_messages &&
         (ring || closed_form->messages() <= max_connections);
}

int protocol_index(const Profile& profile, NcclMethod method) {
  const auto found = std::ranges::find(
      profile.protocols, method.uses_switch() ? switch_protocol : to_string(method.protocol),
      &Profile::name);
  return found == profile.protocols.end() ? 0 : static_cast<int>(found - profile.protocols.begin());
}

AllowedMethods choices_of(const Profile& profile) {
  return profile.nccl ? profile.nccl->choices : AllowedMethods{};
}

NcclModel::NcclModel(const Fabric& fabric, const Group& group)
    : problem_(fabric, group, Collective::allreduce),
      boxes_(find_nccl_boxes(problem_)),
      layout_(find_layout(problem_, boxes_)),
      graphs_(find_graphs(problem_, layout_)),
      links_(classify_links(fabric)),
      striping_(fabric),
      wiring_(problem_, boxes_, layout_, graphs_) {}

NcclModel::Key NcclModel::key_of(const NcclCall& call, NcclMethod method, const Tiling& tiling) {
  const bool pairs = method.algorithm == NcclAlgorithm::pairs;
  return {call.collective, call.root,        call.in_place,
          call.matrix,     method.algorithm, pairs ? tiling.channels_per_peer : tiling.channels};
}

Shape NcclModel::shape_of(const NcclCall& call) const {
  return {call.collective, layout_.ranks, call.root, call.in_place, call.matrix};
}

double NcclModel::slices_of(const NcclCall& call, NcclAlgorithm algorithm,
                            const Tiling& tiling) const {
  using enum NcclAlgorithm;
  if (algorithm == pairs || layout_.ranks == 1) return 1;  // nothing is passed on
  double parts = 1;  // of a channel's data, one of which is the largest that a connection carries
  const bool round_a_ring = algorithm == ring && !is_rooted(call.collective);
  if (round_a_ring) parts = layout_.ranks;
  if (algorithm == pat) parts = 2;
  if (algorithm == nvls || algorithm == nvls_tree || algorithm == collnet_direct)
    parts = wiring_.heads();
  const double slices = static_cast<double>(call.size.count) / parts / tiling.channels /
                        static_cast<double>(tiling.message.count);
  const double count = std::ceil(slices - 1e-3);
  // The first slice fills a pipeline, so it must have its full size. A ring has none to fill.
  return std::clamp<double>(round_a_ring ? count : std::min(slices, count), 1, max_slices);
}

std::vector<NcclMethod> NcclModel::methods(const NcclCall& call,
                                           const AllowedMethods& choices) const {
  // To gather or scatter through switches, every rank must be a head, in boxes of one size.
  const bool even = wiring_.heads() * layout_.boxes == layout_.ranks;
  NcclGraphs graphs = graphs_;
  if (call.collective != Collective::allreduce && !even) graphs.nvls = graphs.direct = {};
  return methods_for(graphs, call, choices);
}

// LL and LL128 pass data on before its chunk has ended, which decides the time of a long chain.
// Finer slices stand for that, as far as they gain with the usual costs.
NcclPlan NcclModel::cut_through(NcclPlan plan) {
  const auto [known, added] = usual_costs_.try_emplace(plan.method.protocol);
  if (added) known->second = protocol_costs(default_nccl_costs(links_), links_, known->first);
  const auto time = [&](double slices) {
    return plan.closed_form->time(known->second, plan.call.size, slices).time;
  };
  while (2 * plan.slices <= max_slices && time(2 * plan.slices) < time(plan.slices) * 0.98)
    plan.slices *= 2;
  return plan;
}

NcclPlan NcclModel::plan(const NcclCall& call, NcclMethod method) {
  constexpr int max_routed_pairs_ranks = 512;
  const Tiling tiling = nccl_tiling(graphs_, call, method);
  const Key key = key_of(call, method, tiling);
  auto known = closed_forms_.find(key);
  if (known == closed_forms_.end()) {
    const Shape shape = shape_of(call);
    // Cuts cannot tell where ECMP's flows collide, so there every pair is routed.
    if (call.collective == Collective::alltoall && shape.ranks > max_routed_pairs_ranks &&
        !problem_.fabric().ecmp_seed) {
      known =
          closed_forms_.try_emplace(key, layout_, boxes_, problem_, tiling.channels_per_peer).first;
    } else {
      if (is_all_pairs(call.collective)) require_pair_messages_fit(problem_);
      known = closed_forms_
                  .try_emplace(key, wiring_.lay(shape, method.algorithm, tiling), problem_, shape,
                               striping_)
                  .first;
    }
  }
  const NcclPlan whole{call, method, tiling, slices_of(call, method.algorithm, tiling),
                       &known->second};
  const bool chain = is_rooted(call.collective) && !is_personalised(call.collective);
  return chain && method.protocol != Protocol::simple ? cut_through(whole) : whole;
}

NcclPlan NcclModel::plan(const NcclCall& call, const AllowedMethods& choices,
                         const Profile& profile) {
  const std::vector<NcclMethod> usable = methods(call, choices);
  if (!choices.fastest) return plan(call, nccl_preferred_method(graphs_, call, usable));
  return plan(call, std::ranges::min(usable, {}, [&](NcclMethod method) {
                return plan(call, method).estimate(profile.under(protocol_index(profile, method)));
              }));
}

Job NcclModel::job(const NcclPlan& plan, const Profile& profile) {
  const NcclCall& call = plan.call;
  const Key key = key_of(call, plan.method, plan.tiling);
  if (!schedules_.contains(key)) {
    if (is_all_pairs(call.collective)) require_pair_messages_fit(problem_);
    require_within_limit(layout_.ranks, std::llround(plan.closed_form->messages()), max_steps,
                         "steps");
    const Problem problem(problem_.fabric(), problem_.group(), call.collective, call.root,
                          call.in_place, call.matrix);
    Schedule schedule =
        schedule_of(wiring_.lay(problem.shape(), plan.method.algorithm, plan.tiling), problem);
    schedules_[key] = std::move(schedule);
  }
  return {.schedule = &schedules_[key],
          .size = call.size,
          .slices = plan.slice_count(),
          .protocol = protocol_index(profile, plan.method),
          .last_slice = plan.slices - (plan.slice_count() - 1)};
}

void NcclModel::visit_transfers(const NcclPlan& plan,
                                const std::function<void(const Path&, double)>& visit) {
  const Shape shape = shape_of(plan.call);
  const Key key = key_of(plan.call, plan.method, plan.tiling);
  if (!visited_.contains(key))
    visited_[key] = wiring_.lay(shape, plan.method.algorithm, plan.tiling);
  const Channels& laid = visited_[key];
  const double bytes = static_cast<double>(plan.call.size.count) * laid.steps(shape);
  for (const auto& channel : laid.channels) {
    for (const Transfer& transfer : *channel)
      visit(transfer.path, bytes * laid.share_of(transfer, shape));
  }
}

Prediction NcclModel::predict_here(const NcclPlan& plan, const Profile& profile,
                                   SimGridDriver driver) {
  const NcclCall& call = plan.call;
  const Profile& costs = profile.under(protocol_index(profile, plan.method));
  const ClosedFormTime estimate = plan.closed_form->time(costs, call.size, plan.slices);
  const ClosedFormTime ideal = plan.closed_form->time({}, call.size, plan.slices);
  Prediction prediction{.method = plan.method,
                        .channels = plan.tiling.channels,
                        .slices = plan.slice_count(),
                        .time = estimate.time,
                        .transfer = estimate.transfer,
                        .network_bound = estimate.network_bound};
  std::optional<Simulation> simulated;
  if (driver != SimGridDriver::fastest) {
    simulated = simulate_here(job(plan, profile), problem_.fabric(), profile, driver);
  } else if (plan.is_simulated()) {
    simulated = simulate_within(job(plan, profile), problem_.fabric(), profile, max_effort);
  }
  if (simulated) prediction.time = simulated->time;
  prediction.closed_form = !simulated;
  const double overlap = estimate.time > Seconds{} ? estimate.back_to_back / estimate.time : 1;
  if (call.back_to_back) prediction.time *= overlap;
  prediction.time =
      std::max(prediction.time, enqueue_time(call, profile.nccl ? profile.nccl->enqueue : 0));
  prediction.ideal = std::min(call.back_to_back ? ideal.back_to_back : ideal.time, prediction.time);
  prediction.transfer = std::min(prediction.transfer, prediction.time);
  const RangeFactors range = range_factors(
      layout_, links_.traits, profile.nccl ? profile.nccl->fit : std::nullopt, call.size,
      prediction.time > Seconds{} ? prediction.transfer / prediction.time : 0);
  prediction.low = std::clamp(prediction.time * range.low * (call.back_to_back ? 1 : overlap),
                              std::min(ideal.back_to_back, prediction.time), prediction.time);
  prediction.high = prediction.time * range.high;
  return prediction;
}

std::vector<Prediction> NcclModel::predict(std::span<const NcclPlan> plans, const Profile& profile,
                                           SimGridDriver driver) {
  std::vector<Prediction> predictions(plans.size());
  const int tasks = std::min({usable_cores(), max_processes, static_cast<int>(plans.size())});
  run_in_processes(
      tasks, max_processes,
      [&](int task) {
        std::vector<Prediction> own;
        for (std::size_t i = task; i < plans.size(); i += tasks)
          own.push_back(predict_here(plans[i], profile, driver));
        return list_to_bytes(own);
      },
      [&](int task, const std::string& bytes) {
        for (std::size_t i = task; const Prediction& one : list_from_bytes<Prediction>(bytes)) {
          predictions[i] = one;
          i += tasks;
        }
      });
  return predictions;
}

}  // namespace collsim
