#include "sim/deploy/plan_search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "algorithms/algorithm_file.hpp"
#include "algorithms/layout/layouts.hpp"
#include "algorithms/msccl/advice.hpp"
#include "algorithms/msccl/gpu_limits.hpp"
#include "algorithms/mscclpp/cluster_fit.hpp"
#include "algorithms/mscclpp/import.hpp"
#include "algorithms/mscclpp/proof.hpp"
#include "algorithms/verifier.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "sim/search/traffic.hpp"

namespace collsim {
namespace {

using mscclpp::LimitPassed;

constexpr double worthwhile = 1.02;  // a smaller gain is not worth more thread blocks
constexpr std::uint64_t element_bytes = 16;

/// Returns the size that a plan's sizes would be multiples of.
std::uint64_t size_multiple_of(const mscclpp::Dataflow& flow, const mscclpp::Lowering& how) {
  const std::vector<int> pieces = mscclpp::rounded_pieces(flow, how.fineness);
  return element_bytes * flow.shape.blocks() * how.instances *
         std::reduce(pieces.begin(), pieces.end());
}

Seconds time_of(const Schedule& schedule, const Problem& problem, const Profile& profile,
                Bytes size, int slices = automatic) {
  return simulate_best({&schedule, 1}, problem.fabric(), profile, size, slices).time;
}

}  // namespace

PlanSearch::PlanSearch(AlgorithmChoice choice, const Problem& problem, const Profile& profile,
                       const PlanOptions& options)
    : choice_(std::move(choice)),
      problem_(choice_.algorithm.needs_reducing_switches ? problem.with_reducing_switches()
                                                         : problem),
      profile_(&profile),
      options_(options) {
  constexpr int max_ranks = 1024;
  mscclpp::require_plan_collective(problem.collective(), options.in_place);
  if (problem.ranks() > max_ranks)
    throw LimitPassed("a plan for over {} ranks is too large to prove; use fewer --ranks",
                      max_ranks);
  mscclpp::require_runtime_layout(problem);
  if (options_.max_blocks == automatic)
    options_.max_blocks = msccl::resident_block_limit(problem).blocks;
  schedules_ = make_schedules(choice_, problem_,
                              [&](const Link& link) { return profile.usable_bandwidth(link); });
}

const Timing& PlanSearch::algorithm_timing(Bytes size) {
  if (!timings_.contains(size))
    timings_[size] = simulate_best(schedules_, problem_.fabric(), *profile_, size, choice_.slices);
  return timings_[size];
}

std::optional<TimedPlan> PlanSearch::try_lowering(const mscclpp::Dataflow& flow,
                                                  const mscclpp::Lowering& how,
                                                  Trials& trials) const {
  TimedPlan made{.instances = how.instances};
  try {
    made.plan = mscclpp::lower(flow, problem_, how);
  } catch (const LimitPassed& passed) {
    if (trials.failure.empty()) trials.failure = passed.what();
    return std::nullopt;
  }
  const std::uint64_t elements = std::max<std::uint64_t>(
      trials.size.count / made.plan.size_multiple().count, 1);  // in a chunk
  mscclpp::set_loop_turn(made.plan, elements * element_bytes);
  if (made.plan.largest_size() < trials.size) {
    trials.largest = std::max(trials.largest, made.plan.largest_size());
    return std::nullopt;
  }
  made.schedule = mscclpp::schedule_of(made.plan, problem_);
  if (!how.loops) {
    made.time = time_of(made.schedule, problem_, *profile_, trials.size);
    return made;
  }
  // The search for slices finds the number of turns.
  made.schedule.as_written = {AsWritten::Slicing::streamed};
  const Timing found =
      simulate_best({&made.schedule, 1}, problem_.fabric(), *profile_, trials.size, choice_.slices);
  const std::uint64_t turn = (elements + found.slices - 1) / found.slices * element_bytes;
  mscclpp::set_loop_turn(made.plan, turn);
  made.schedule.as_written = {AsWritten::Slicing::loop, static_cast<double>(turn)};
  made.time = made.schedule.own_slices(trials.size) == found.slices
                  ? found.time
                  : time_of(made.schedule, problem_, *profile_, trials.size);
  return made;
}

void PlanSearch::try_instances(const Schedule& schedule, const mscclpp::Dataflow& flow,
                               mscclpp::Lowering how, Trials& trials) const {
  const bool fixed = options_.instances != automatic;
  Seconds previous = Seconds::max();
  // The plan is to serve the size itself, if the coarsest plan does.
  const std::uint64_t size = trials.size.count;
  const bool exact = size % size_multiple_of(flow, how) == 0;
  const auto suits_size = [&] {
    const std::uint64_t multiple = size_multiple_of(flow, how);
    return exact ? size % multiple == 0 : multiple <= size;
  };
  // The model would let two blocks fill a switch. MSCCL++'s own plans find that it takes eight.
  constexpr int blocks_for_a_switch = 8;
  how.instances = schedule.switches.empty() ? 1 : blocks_for_a_switch;
  while (how.instances > 1 && (!suits_size() || 4 * how.instances > how.max_blocks))
    how.instances /= 2;
  if (fixed) how.instances = options_.instances;
  for (const int first = how.instances; how.instances <= std::max(how.max_blocks, first);
       how.instances *= 2) {
    // Finer chunks share the data out more evenly, but fewer sizes are multiples of them.
    constexpr std::uint64_t least_chunk_bytes = 1024;
    const std::uint64_t most_chunks =
        flow.shape.block_size(trials.size).count / how.instances / least_chunk_bytes;
    how.fineness = mscclpp::fineness_for(
        flow, static_cast<int>(std::min<std::uint64_t>(most_chunks, 1 << 16)));
    while (how.fineness > 1 && !suits_size()) how.fineness /= 2;
    if (how.instances > first && !suits_size()) return;
    std::optional<TimedPlan> made = try_lowering(flow, how, trials);
    if (!made || made->time * worthwhile > previous) return;
    previous = made->time;
    if (!trials.best || made->time * worthwhile < trials.best->time) {
      made->settings = choice_.settings;
      for (const auto& [key, value] : schedule.choices) made->settings[key] = value;
      trials.best = std::move(made);
    }
    if (fixed) return;
  }
}

bool PlanSearch::is_close(const Trials& trials) {
  constexpr double close = 1.04;
  return trials.best && trials.best->time <= algorithm_timing(trials.size).time * close;
}

void PlanSearch::try_schedule(const Schedule& schedule, Trials& trials) {
  constexpr Bytes most_for_packets{16 << 20};
  constexpr Bytes least_for_loops{256 << 10};
  mscclpp::Dataflow flow;
  try {
    flow = mscclpp::dataflow_of(schedule, problem_);
  } catch (const LimitPassed& passed) {
    if (trials.failure.empty()) trials.failure = passed.what();
    return;
  }
  const auto allows = [&](const std::string& protocol) {
    return std::ranges::count(profile_->protocols, protocol, &Profile::name) > 0;
  };
  // Without NCCL's protocols, a profile would charge nothing for the flags in packets.
  const bool packets =
      options_.packets.value_or(allows("ll") && schedule.switches.empty() &&
                                (trials.size <= most_for_packets || !allows("simple")));
  const bool simple = options_.packets ? !*options_.packets : !packets || allows("simple");
  mscclpp::Lowering how{.in_place = options_.in_place, .max_blocks = options_.max_blocks};
  if (simple) try_instances(schedule, flow, how, trials);
  how.loops = true;
  if (simple && trials.size >= least_for_loops && !is_close(trials))
    try_instances(schedule, flow, how, trials);
  how.loops = false;
  how.packets = true;
  if (packets) try_instances(schedule, flow, how, trials);
}

// Fewer rings or trees leave more thread blocks for each.
void PlanSearch::try_fewer_shares(const Schedule& tried, Trials& trials) {
  const auto option = std::ranges::find_if(choice_.algorithm.options, msccl::is_parallelism_option);
  if (option == choice_.algorithm.options.end() || choice_.settings.at(option->key) != automatic ||
      !tried.choices.contains(option->key))
    return;
  AlgorithmChoice fewer = choice_;
  if (const auto blocks = fewer.settings.find(thread_blocks_key); blocks != fewer.settings.end())
    blocks->second = tried.thread_blocks;
  for (unsigned count = std::bit_floor(static_cast<unsigned>(tried.choices.at(option->key) - 1));
       count > 0 && !is_close(trials); count /= 2) {
    fewer.settings[option->key] = static_cast<int>(count);
    const Schedule schedule = make_schedule(fewer, problem_);
    if (!trials.best ||
        time_of(schedule, problem_, *profile_, trials.size) * worthwhile < trials.best->time)
      try_schedule(schedule, trials);
  }
}

TimedPlan PlanSearch::best(Bytes size) {
  Trials trials{size};
  const std::size_t fastest = algorithm_timing(size).schedule;
  try_schedule(schedules_[fastest], trials);
  if (fastest != 0 && !is_close(trials)) try_schedule(schedules_.front(), trials);
  try_fewer_shares(schedules_[fastest], trials);
  if (!trials.best && trials.largest.count > 0) throw SizeTooLarge(trials.largest);
  if (!trials.best) {
    throw LimitPassed("it does not fit MSCCL++: {}", trials.failure);
  }
  return *std::move(trials.best);
}

// Each cause is measured by taking it away.
std::optional<std::string> PlanSearch::explain_time(const TimedPlan& made, Bytes size) {
  constexpr double tolerated = 1.1;
  constexpr double notable = 1.03;
  const Timing& own = algorithm_timing(size);
  if (made.time * tolerated < own.time) {
    return fmt::format(
        "at {} the plan takes {:.0f}% less time than its algorithm: each piece of data waits only "
        "for what it needs, and not for the algorithm's rounds, and it takes the runtime's own "
        "paths",
        to_string(size), 100 * (1 - (made.time / own.time)));
  }
  if (made.time <= own.time * tolerated) return std::nullopt;
  const auto percent = [](double ratio) { return 100 * (ratio - 1); };
  std::vector<std::string> causes;
  Schedule source = schedules_[own.schedule];
  Seconds fair = own.time;
  if (!profile_->protocols.empty() && source.switches.empty() &&
      profile_->under(own.protocol).name != lower(made.plan.protocol())) {
    source.protocol = made.plan.protocol();
    fair = time_of(source, problem_, *profile_, size, choice_.slices);
    if (fair > own.time * notable)
      causes.push_back(fmt::format(
          "the algorithm runs under {}, and takes {:.0f}% longer under the plan's {}",
          profile_->under(own.protocol).name, percent(fair / own.time), made.plan.protocol()));
  }
  Profile unlimited = *profile_;
  for (Profile& costs : unlimited.protocols) {
    if (costs.channel_rate) costs.channel_rate = max_bandwidth;
  }
  const Seconds with_free_blocks = time_of(made.schedule, problem_, unlimited, size);
  if (made.time > with_free_blocks * notable)
    causes.push_back(fmt::format(
        "the time that its {} take to copy and add makes it {:.0f}% longer",
        counted(made.plan.most_blocks(), "thread block"), percent(made.time / with_free_blocks)));
  const auto busiest = [&](const Schedule& schedule) {
    return TrafficCount(schedule, problem_.fabric()).at(*profile_, size).busiest_link;
  };
  const double load = std::max(busiest(made.schedule) / busiest(source), 1.0);
  if (load > notable)
    causes.push_back(fmt::format(
        "it puts {:.0f}% more on its busiest link, since {}", percent(load),
        source.switches.empty() ? "the runtime has one path for a pair of ranks, and the shares of "
                                  "the data are rounded or fewer"
                                : "the runtime's switch operations write to every member"));
  Profile eager = *profile_;
  for (Profile& costs : eager.protocols) {
    for (auto* classes : {&costs.classes, &costs.classes_between_hosts}) {
      for (auto& [name, one] : *classes) one.latency += std::exchange(one.per_message, {});
    }
  }
  const double for_messages = (made.time / time_of(made.schedule, problem_, eager, size)) /
                              (fair / time_of(source, problem_, eager, size, choice_.slices));
  if (for_messages > notable)
    causes.push_back(
        fmt::format("it sends more and smaller messages, which makes it {:.0f}% longer",
                    percent(for_messages)));
  if (causes.empty() || with_free_blocks > fair * load * for_messages * notable) {
    causes.push_back(fmt::format(
        "{}{}",
        made.plan.packets ? "" : "it waits for signals that its peers have begun and ended, and ",
        made.plan.loops().empty() ? "it passes each piece on only when all of it has come"
                                  : "each block takes its pieces in a fixed order"));
  }
  return fmt::format("at {} the plan takes {:.0f}% longer than its algorithm: {}", to_string(size),
                     percent(made.time / own.time), fmt::join(causes, "; "));
}

std::string finish_plan(mscclpp::Document& plan, const std::string& name, Bytes min_size,
                        Bytes max_size) {
  if (name.empty()) throw InputError("the name is empty; give another --name");
  if (min_size > mscclpp::max_min_size)
    throw InputError(
        "the runtime cannot read a least size of 2GiB or more; give a lower --min-size");
  plan.name = name;
  plan.min_size = min_size;
  plan.max_size = max_size;
  const Bytes largest = plan.largest_size();
  if (largest < std::max(min_size, plan.size_multiple())) {
    throw InputError("it would serve no size from {} to {}, as its sizes are multiples of {}",
                     to_string(min_size), to_string(max_size), to_string(plan.size_multiple()));
  }
  plan.max_size = largest;
  std::string text = mscclpp::to_json_text(plan);
  if (std::cmp_greater(text.size(), limits::file_bytes.most)) {
    throw LimitPassed("its file would be too large to verify, at {} MiB; use fewer --ranks",
                      text.size() >> 20);
  }
  try {
    mscclpp::prove(std::get<mscclpp::Document>(read_algorithm_text(text)));
  } catch (const ScheduleFault& fault) {
    throw RunError("the plan would be wrong, which is a fault in collsim: {}", fault.what());
  }
  return text;
}

}  // namespace collsim
