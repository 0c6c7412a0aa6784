#include "validation/calibration/experiment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "algorithms/registry.hpp"
#include "algorithms/selection.hpp"
#include "algorithms/traffic/matrix.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/simulate.hpp"
#include "topologies/transport.hpp"
#include "validation/calibration/contention.hpp"

namespace collsim {
namespace {

void add_note(Experiment& experiment, const std::string& sentence) {
  if (std::ranges::count(experiment.notes, sentence) == 0) experiment.notes.push_back(sentence);
}

std::string ranks_in_words(const RunMetadata& metadata) {
  if (metadata.min_ranks == metadata.max_ranks) return counted(metadata.min_ranks, "rank");
  constexpr int unbounded = 1'000'000;
  return metadata.max_ranks > unbounded
             ? fmt::format("at least {} ranks", metadata.min_ranks)
             : fmt::format("{} to {} ranks", metadata.min_ranks, metadata.max_ranks);
}

/// A scatter and a gather print the same columns. Returns the one that is predicted nearer to the
/// series' largest size.
std::string nearer_of_scatter_and_gather(const Experiment& experiment, const Series& series) {
  NcclModel model(*experiment.fabric, experiment.group);
  const Profile profile = resolve_profile("nccl", *experiment.fabric);
  const Sample largest = std::ranges::max(series.points, {}, &Sample::size);
  const auto distance = [&](Collective collective) {
    const NcclPlan plan = model.plan({.collective = collective, .size = largest.size}, {}, profile);
    const Seconds time = plan.estimate(profile.under(protocol_index(profile, plan.method)));
    return std::abs(std::log(time / largest.time));
  };
  constexpr double clearly = 0.1;
  return distance(Collective::gather) + clearly < distance(Collective::scatter) ? "gather"
                                                                                : "scatter";
}

/// Picks the series' collective from those that fit its log, with the help of --collective.
std::string collective_of(Experiment& experiment, const Series& series, const LogOptions& options) {
  const RunMetadata& metadata = series.metadata;
  if (metadata.collectives.size() == 1) return metadata.collectives.front();
  if (options.collectives.size() == 1) {
    std::string asked = to_string(options.collectives.front());
    if (metadata.collectives.empty() || std::ranges::count(metadata.collectives, asked) > 0)
      return asked;
    return metadata.collectives.front();
  }
  if (metadata.collectives.empty())
    throw InputError("does not name its collective; give --collective");
  if (!metadata.assume_first_collective) {
    throw InputError(
        "does not name its collective, and its columns fit {} and {} alike; give --collective",
        metadata.collectives[0], metadata.collectives[1]);
  }
  std::string taken = metadata.collectives.front() == "scatter" && !series.points.empty()
                          ? nearer_of_scatter_and_gather(experiment, series)
                          : metadata.collectives.front();
  add_note(experiment,
           fmt::format("the log does not name its collective; it is taken as {}", taken));
  return taken;
}

/// True if NVLS supports the run's element type and operator.
bool switch_can_reduce(const RunMetadata& metadata) {
  const bool narrow = metadata.type.ends_with("int8") || metadata.type == "char" ||
                      metadata.type.starts_with("f8") || metadata.type.starts_with("fp8");
  const bool wide_float = metadata.type == "float" || metadata.type == "double";
  return !narrow && metadata.op != "prod" && metadata.op != "avg" && metadata.op != "mulsum" &&
         !(wide_float && (metadata.op == "min" || metadata.op == "max"));
}

std::optional<AllowedMethods> forced_choices(Experiment& experiment, const RunMetadata& metadata,
                                             Collective collective) {
  const std::string algorithms = value_for_collective(collective, metadata.nccl_algorithms);
  const std::string protocols = value_for_collective(collective, metadata.nccl_protocols);
  if (algorithms.empty() && protocols.empty()) return std::nullopt;
  AllowedMethods choices;
  try {
    choices.restrict_protocols(protocols);
    choices.restrict_algorithms(algorithms);
  } catch (const InputError& error) {
    add_note(experiment, fmt::format("the log's choice of algorithm or protocol is passed over: {}",
                                     error.what()));
    return std::nullopt;
  }
  return choices;
}

void note_forced_choices(Experiment& experiment) {
  std::map<std::string, std::size_t> rows;
  for (const LoggedCall& logged : experiment.calls) {
    if (!logged.forced) continue;
    ++rows[logged.method_is_stated
               ? "the method is the one that NCCL says it chose"
               : fmt::format("the log holds NCCL to {} and to {}", logged.forced->algorithm_list(),
                             logged.forced->protocol_list())];
  }
  const std::size_t all = experiment.calls.size();
  for (const auto& [sentence, count] : rows)
    add_note(experiment, count == all
                             ? sentence
                             : fmt::format("{}, in {} of its {} rows", sentence, count, all));
}

/// Holds the call to the method and the channels that NCCL says it chose for its size.
void follow_stated_method(LoggedCall& logged, int ranks) {
  const RunEvidence& evidence = *logged.metadata.evidence;
  const Collective collective = logged.call.collective;
  const bool by_block = evidence.methods_are_by_block && (collective == Collective::allgather ||
                                                          collective == Collective::reducescatter);
  const auto found = evidence.methods.find(logged.call.size.count / (by_block ? ranks : 1));
  if (found == evidence.methods.end() || is_personalised(collective)) return;
  AllowedMethods choices;
  try {
    choices.restrict_algorithms(found->second.algorithm);
    choices.restrict_protocols(found->second.protocol);
  } catch (const InputError&) {
    return;  // a method that collsim does not model, such as a symmetric kernel
  }
  logged.allowed_by_settings = std::exchange(logged.forced, choices);
  logged.method_is_stated = true;
  if (found->second.channels > 0)
    logged.call.min_channels = logged.call.max_channels = found->second.channels;
}

[[noreturn]] void throw_rank_mismatch(const Experiment& experiment,
                                      const std::vector<const RunMetadata*>& others) {
  std::vector<std::string> counts;
  for (const RunMetadata* metadata : others) {
    if (std::ranges::count(counts, ranks_in_words(*metadata)) == 0)
      counts.push_back(ranks_in_words(*metadata));
  }
  const int ranks = experiment.group.size();
  const int log_ranks = others.front()->min_ranks;
  std::string advice = "give the fabric that it ran on, or choose GPUs with --ranks";
  if (log_ranks > ranks && log_ranks % ranks == 0)
    advice = fmt::format("if that is one host, add --nodes {}", log_ranks / ranks);
  if (const auto groups = place_devices(*experiment.fabric, *others.front()); groups.size() == 1)
    advice = fmt::format("its devices are those of --ranks {}", rank_ranges(groups.front()));
  if (ran_apart(*others.front()))
    advice = "its processes ran apart, since nccl-tests was built without MPI";
  throw InputError("the log has {}, but {} has {}; {}", listed(counts), experiment.fabric_name,
                   ranks, advice);
}

SharedMatrix matrix_of_run(Experiment& experiment, const RunMetadata& metadata,
                           const LogOptions& options) {
  if (metadata.matrix) return metadata.matrix;
  if (options.matrix)
    return select_matrix(Collective::alltoallv, options.matrix, *experiment.fabric,
                         {experiment.group, Rank(0)});
  if (const Setting* file = metadata.evidence->setting("nccl_tests_alltoallv_matrix_file"))
    throw InputError("{}: its alltoallv reads a matrix from a file; give that as --matrix",
                     file->place);
  const Setting* spread = metadata.evidence->setting("nccl_tests_alltoallv_spread");
  const std::string spec = "distance:spread=" + (spread != nullptr ? spread->value : "1");
  add_note(experiment,
           fmt::format("its alltoallv is taken to have the traffic of --matrix {}", spec));
  return load_traffic_matrix(spec, experiment.group.size());
}

void add_series(Experiment& experiment, const Series& series, Collective collective,
                const LogOptions& options) {
  const RunMetadata& metadata = series.metadata;
  const NcclCall call{.collective = collective,
                      .switch_can_reduce = switch_can_reduce(metadata),
                      .gpus_per_thread = metadata.gpus_per_thread,
                      .min_channels = metadata.min_channels,
                      .max_channels = metadata.max_channels,
                      .root = Rank(is_rooted(collective) ? metadata.root : 0),
                      .back_to_back = true};
  LoggedCall logged{.call = call,
                    .metadata = metadata,
                    .forced = options.forced.empty()
                                  ? forced_choices(experiment, metadata, collective)
                                  : options.forced.at(collective)};
  if (collective == Collective::alltoallv)
    logged.call.matrix = matrix_of_run(experiment, metadata, options);
  if (metadata.min_ranks != metadata.max_ranks) {
    add_note(experiment,
             fmt::format("the log does not tell its count of ranks exactly; it is taken as {}",
                         experiment.group.size()));
  }
  if (!metadata.algorithm.empty()) {
    const auto same = std::ranges::find_if(experiment.calls, [&](const LoggedCall& other) {
      return other.metadata.algorithm == metadata.algorithm && other.call.collective == collective;
    });
    const AlgorithmChoice choice = choose_algorithm(metadata.algorithm);
    if (metadata.slices == 0) logged.metadata.slices = std::max(choice.slices, 1);
    logged.schedule =
        same != experiment.calls.end()
            ? same->schedule
            : std::make_shared<Schedule>(make_schedule(choice, experiment.problem(logged)));
  }
  for (const Sample& point : series.points) {
    logged.call.size = point.size;
    logged.measured = point.time;
    experiment.calls.push_back(logged);
    follow_stated_method(experiment.calls.back(), experiment.group.size());
  }
}

/// Gives the fabric what the log tells of it and it does not say itself.
void complete_fabric(Experiment& experiment, const RunMetadata& metadata) {
  const Fabric& stated = *experiment.fabric;
  const GpuModel* model = recognise_gpu(stated.node(stated.gpus().front()).model) == nullptr
                              ? recognise_gpu(metadata.evidence->gpu)
                              : nullptr;
  const bool adds_transport =
      metadata.transport &&
      (!stated.transport ||
       (is_transport_assumed(stated) && *stated.transport != parse_transport(*metadata.transport)));
  const auto is_on_another_host = [&](GlobalRank member) {
    const auto host_of = [&](GlobalRank rank) {
      return stated.node(stated.gpus().at(rank.value)).host;
    };
    return host_of(member) != host_of(experiment.group.members().front());
  };
  if (!metadata.transport && !stated.transport &&
      std::ranges::any_of(experiment.group.members(), is_on_another_host))
    add_note(experiment,
             "nothing shows the network's transport, so it is taken as ib (--transport)");
  if (model == nullptr && !adds_transport) return;
  Fabric fabric = stated;
  if (adds_transport) {
    fabric = with_transport(std::move(fabric), parse_transport(*metadata.transport));
    add_note(experiment,
             fmt::format("the transport is taken as {}, from the log", *metadata.transport));
  }
  if (model != nullptr) {
    for (const NodeId gpu : fabric.gpus()) fabric.set_model(gpu, model->name);
    for (const NcclBox& box :
         find_nccl_boxes(Problem(stated, experiment.group, Collective::allreduce))) {
      if (!model->switch_reduces() || box.switches.empty()) continue;
      for (const NodeId node : box.switches) fabric.let_reduce(node);
      add_note(experiment,
               fmt::format("the switch of a box reduces, as that of the {} does", model->name));
    }
  }
  experiment.fabric = std::make_shared<const Fabric>(std::move(fabric));
}

/// For a run of one of collsim's own algorithms. No data say what its range should be.
Prediction simulated_prediction(const Experiment& experiment, const LoggedCall& logged,
                                const Profile& profile) {
  constexpr double range = 1.15;
  const auto time_under = [&](const Profile& costs) {
    return simulate(*logged.schedule, *experiment.fabric, costs, logged.call.size,
                    logged.metadata.slices, experiment.driver)
        .time;
  };
  const Seconds time = time_under(profile);
  return {.method = {},
          .time = time,
          .low = time / range,
          .high = time * range,
          .ideal = time_under({})};
}

}  // namespace

std::string value_for_collective(Collective collective, const std::string& value) {
  std::string list;
  for (const std::string& entry : split(value, ';')) {
    const std::size_t colon = entry.find(':');
    if (colon == std::string::npos ? !entry.empty()
                                   : lower(entry.substr(0, colon)) == to_string(collective))
      list = entry.substr(colon + 1);
  }
  return list;
}

AllowedMethods only_method(NcclMethod method) {
  AllowedMethods choices;
  choices.restrict_protocols(to_string(method.protocol));
  if (method.algorithm != NcclAlgorithm::pairs)
    choices.restrict_algorithms(to_string(method.algorithm));
  return choices;
}

Problem Experiment::problem(const LoggedCall& logged) const {
  return {*fabric, group, logged.call.collective, logged.call.root, false, logged.call.matrix};
}

void add_logged_calls(Experiment& experiment, const MeasurementLog& log,
                      const LogOptions& options) {
  for (const std::string& sentence : log.notes) add_note(experiment, sentence);
  const int ranks = experiment.group.size();
  std::map<std::string, std::size_t> skipped;
  std::vector<const RunMetadata*> other_ranks;
  for (const Series& series : log.series) {
    if (ranks < series.metadata.min_ranks || ranks > series.metadata.max_ranks) {
      other_ranks.push_back(&series.metadata);
      skipped[fmt::format("with {}, as {} has {}", ranks_in_words(series.metadata),
                          experiment.fabric_name, ranks)] += series.points.size();
      continue;
    }
    const std::string name = collective_of(experiment, series, options);
    const auto* const known =
        std::ranges::find(all_collectives, name, [](Collective each) { return to_string(each); });
    if (known == all_collectives.end()) {
      skipped[fmt::format("of {}, which collsim does not model", name)] += series.points.size();
    } else if (!options.collectives.empty() &&
               std::ranges::count(options.collectives, *known) == 0) {
      skipped[fmt::format("of {}, which --collective does not name", name)] += series.points.size();
    } else {
      add_series(experiment, series, *known, options);
    }
  }
  if (other_ranks.size() == log.series.size()) throw_rank_mismatch(experiment, other_ranks);
  if (options.forced.empty()) note_forced_choices(experiment);
  std::vector<std::string> reasons;
  reasons.reserve(skipped.size());
  for (const auto& [reason, rows] : skipped)
    reasons.push_back(fmt::format("skipped {} {}", counted(rows, "row"), reason));
  if (experiment.calls.empty() && !options.collectives.empty())
    throw InputError("no row is left: {}", listed(reasons));
  for (const std::string& reason : reasons) add_note(experiment, reason);

  if (std::ranges::all_of(experiment.calls,
                          [](const LoggedCall& logged) { return logged.schedule != nullptr; }))
    return;
  const RunMetadata& metadata = experiment.calls.front().metadata;
  complete_fabric(experiment, metadata);
  experiment.nccl = std::make_shared<NcclModel>(*experiment.fabric, experiment.group);
  experiment.layout = experiment.nccl->layout();
  if (std::ranges::any_of(experiment.calls, [](const LoggedCall& logged) {
        return is_rooted(logged.call.collective) && !is_personalised(logged.call.collective);
      }))
    add_note(
        experiment,
        "nccl-tests lets one broadcast or reduce overlap the next, so small ones are predicted "
        "below the time that `predict` gives for one call");
  for (const std::string& sentence : experiment.layout.assumptions) add_note(experiment, sentence);
  std::map<std::pair<std::shared_ptr<const RunEvidence>, int>, bool> fits;
  const auto has_other_host_count = [&](const LoggedCall& logged) {
    const auto [entry, added] = fits.try_emplace({logged.metadata.evidence, logged.metadata.hosts});
    if (added) entry->second = fits_hosts(experiment, logged.metadata);
    return !entry->second;
  };
  if (!std::ranges::all_of(experiment.calls, has_other_host_count)) {
    if (const std::size_t rows = std::erase_if(experiment.calls, has_other_host_count); rows > 0)
      add_note(experiment, fmt::format("skipped {} from another number of hosts than {}",
                                       counted(rows, "row"), experiment.layout.boxes));
  } else {
    add_note(experiment,
             fmt::format("the log lists {}, but the ranks of {} are in {}; is it the right fabric?",
                         counted(metadata.hosts, "host"), experiment.fabric_name,
                         counted(experiment.layout.boxes, "box")));
  }
}

std::vector<HostGpus> gpus_by_host(const Experiment& experiment) {
  std::set<int> ranks;
  for (const GlobalRank rank : experiment.group.members()) ranks.insert(rank.value);
  for (const Group& group : experiment.other_groups) {
    for (const GlobalRank rank : group.members()) ranks.insert(rank.value);
  }
  const auto world = static_cast<int>(experiment.fabric->gpus().size());
  return gpus_by_host(*experiment.fabric, Group({ranks.begin(), ranks.end()}, world));
}

bool fits_hosts(const Experiment& experiment, const RunMetadata& metadata) {
  if (metadata.hosts == 0 || metadata.hosts == experiment.layout.boxes) return true;
  // The trays of a rack are hosts, but share one NVLink domain, which is one box.
  const GpuModel* model = recognise_gpu(metadata.evidence->gpu);
  return metadata.hosts == std::ssize(gpus_by_host(*experiment.fabric, experiment.group)) ||
         (model != nullptr && is_grace_superchip(model->name) &&
          metadata.hosts > experiment.layout.boxes && !experiment.layout.switches.empty());
}

Profile nccl_costs_for(const Experiment& experiment, const Profile& profile) {
  if (!profile.nccl) return profile;
  NcclCosts costs = *profile.nccl;
  costs.choices = {};
  return with_protocols({.nccl = std::make_shared<NcclCosts>(std::move(costs))},
                        *experiment.fabric);
}

std::vector<Prediction> predict(const Experiment& experiment, const Profile& profile) {
  const Profile costs = nccl_costs_for(experiment, profile);
  std::vector<NcclPlan> plans;
  std::vector<std::size_t> plan_of_call;
  // Runs on many pairs of hosts repeat the same calls.
  std::map<std::pair<NcclCall, NcclMethod>, std::size_t> known;
  for (const LoggedCall& logged : experiment.calls) {
    if (logged.schedule) continue;
    const NcclPlan plan =
        experiment.nccl->plan(logged.call, logged.forced.value_or(choices_of(profile)), costs);
    const auto [entry, added] = known.try_emplace({plan.call, plan.method}, plans.size());
    if (added) plans.push_back(plan);
    plan_of_call.push_back(entry->second);
  }
  std::vector<Prediction> of_nccl = plans.empty()
                                        ? std::vector<Prediction>()
                                        : experiment.nccl->predict(plans, costs, experiment.driver);
  if (!experiment.other_groups.empty()) add_contention(of_nccl, plans, experiment, costs);
  std::vector<Prediction> predictions;
  predictions.reserve(experiment.calls.size());
  for (auto next = plan_of_call.begin(); const LoggedCall& logged : experiment.calls)
    predictions.push_back(logged.schedule ? simulated_prediction(experiment, logged, profile)
                                          : of_nccl[*next++]);
  return predictions;
}

double mean_error(const Experiment& experiment, const Profile& profile) {
  double total = 0;
  for (std::size_t i = 0; const Prediction& prediction : predict(experiment, profile))
    total += std::abs((prediction.time / experiment.calls[i++].measured) - 1);
  return total / static_cast<double>(experiment.calls.size());
}

}  // namespace collsim
