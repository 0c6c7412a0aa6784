#include "validation/calibration/experiment.hpp"

#include <algorithm>

#include "algorithms/registry.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sim/simulate.hpp"

namespace collsim {
namespace {

void note(Experiment& experiment, const std::string& sentence) {
  if (std::ranges::count(experiment.notes, sentence) == 0) experiment.notes.push_back(sentence);
}

std::string ranks_in_words(const RunFacts& facts) {
  if (facts.least_ranks == facts.most_ranks) return counted(facts.least_ranks, "rank");
  constexpr int countless = 1'000'000;
  return facts.most_ranks > countless
             ? fmt::format("at least {} ranks", facts.least_ranks)
             : fmt::format("{} to {} ranks", facts.least_ranks, facts.most_ranks);
}

std::string collective_of(Experiment& experiment, const RunFacts& facts,
                          const LogOptions& selection) {
  if (facts.collectives.size() == 1) return facts.collectives.front();
  if (selection.collectives.size() == 1) {
    std::string asked = to_string(selection.collectives.front());
    if (facts.collectives.empty() || std::ranges::count(facts.collectives, asked) > 0) return asked;
    return facts.collectives.front();
  }
  if (facts.collectives.empty())
    throw InputError("does not name its collective; give --collective");
  if (!facts.first_is_likely) {
    throw InputError(
        "does not name its collective, and its columns fit {} and {} alike; give --collective",
        facts.collectives[0], facts.collectives[1]);
  }
  note(experiment, fmt::format("the log does not name its collective; it is taken as {}",
                               facts.collectives.front()));
  return facts.collectives.front();
}

bool switch_can_reduce(const RunFacts& facts) {
  const bool narrow = facts.type.ends_with("int8") || facts.type == "char" ||
                      facts.type.starts_with("f8") || facts.type.starts_with("fp8");
  const bool wide_float = facts.type == "float" || facts.type == "double";
  return !narrow && facts.op != "prod" && facts.op != "avg" && facts.op != "mulsum" &&
         !(wide_float && (facts.op == "min" || facts.op == "max"));
}

/// The list that a value such as "ring;allreduce:tree" gives for one collective. The last entry
/// that applies counts (NCCL 2.30.7, src/graph/tuning.cc).
std::string list_for(Collective collective, const std::string& value) {
  std::string list;
  for (const std::string& entry : split(value, ';')) {
    const std::size_t colon = entry.find(':');
    if (colon == std::string::npos ? !entry.empty()
                                   : entry.substr(0, colon) == to_string(collective))
      list = entry.substr(colon + 1);
  }
  return list;
}

std::optional<Choices> forced_by(Experiment& experiment, const RunFacts& facts,
                                 Collective collective) {
  const std::string algorithms = list_for(collective, facts.nccl_algorithms);
  const std::string protocols = list_for(collective, facts.nccl_protocols);
  if (algorithms.empty() && protocols.empty()) return std::nullopt;
  Choices choices;
  try {
    choices.restrict_protocols(protocols);
    choices.restrict_algorithms(algorithms);
  } catch (const InputError& error) {
    note(experiment,
         fmt::format("the log's choice of algorithm or protocol is passed over: {}", error.what()));
    return std::nullopt;
  }
  return choices;
}

void note_forced(Experiment& experiment) {
  std::map<std::string, std::size_t> rows;
  for (const Case& one : experiment.cases) {
    if (!one.forced) continue;
    ++rows[fmt::format("the log holds NCCL to {} and to {}", one.forced->algorithm_list(),
                       one.forced->protocol_list())];
  }
  const std::size_t all = experiment.cases.size();
  for (const auto& [sentence, count] : rows)
    note(experiment,
         count == all ? sentence : fmt::format("{}, in {} of its {} rows", sentence, count, all));
}

[[noreturn]] void refuse_ranks(const Experiment& experiment,
                               const std::vector<const RunFacts*>& others) {
  std::vector<std::string> counts;
  for (const RunFacts* facts : others) {
    if (std::ranges::count(counts, ranks_in_words(*facts)) == 0)
      counts.push_back(ranks_in_words(*facts));
  }
  const int ranks = experiment.group.size();
  const int logged = others.front()->least_ranks;
  const std::string remedy =
      logged > ranks && logged % ranks == 0
          ? fmt::format("if that is one host, add --nodes {}", logged / ranks)
          : "give the fabric that it ran on, or choose GPUs with --ranks";
  throw InputError("the log has {}, but {} has {}; {}", listed(counts), experiment.fabric_name,
                   ranks, remedy);
}

void add_series(Experiment& experiment, const Series& series, Collective collective,
                const LogOptions& selection) {
  const RunFacts& facts = series.facts;
  Case one{
      .call = {.collective = collective,
               .switch_can_reduce = switch_can_reduce(facts),
               .gpus_per_thread = facts.gpus_per_thread,
               .least_channels = facts.least_channels,
               .most_channels = facts.most_channels},
      .facts = facts,
      .forced = selection.forced ? selection.forced : forced_by(experiment, facts, collective)};
  if (facts.least_ranks != facts.most_ranks) {
    note(experiment,
         fmt::format("the log does not tell its count of ranks exactly; it is taken as {}",
                     experiment.group.size()));
  }
  if (!facts.algorithm.empty()) {
    const auto same = std::ranges::find_if(experiment.cases, [&](const Case& other) {
      return other.facts.algorithm == facts.algorithm && other.call.collective == collective;
    });
    const AlgorithmChoice choice = choose_algorithm(facts.algorithm);
    if (facts.slices == 0) one.facts.slices = std::max(choice.slices, 1);
    one.schedule = same != experiment.cases.end()
                       ? same->schedule
                       : std::make_shared<Schedule>(make_schedule(choice, experiment.problem(one)));
  }
  for (const Sample& point : series.points) {
    one.call.size = point.size;
    one.measured = point.time;
    experiment.cases.push_back(one);
  }
}

}  // namespace

Problem Experiment::problem(const Case& one) const {
  return {*fabric, group, one.call.collective, Rank(one.facts.root)};
}

void add_cases(Experiment& experiment, const MeasurementLog& log, const LogOptions& selection) {
  for (const std::string& sentence : log.notes) note(experiment, sentence);
  const int ranks = experiment.group.size();
  std::map<std::string, std::size_t> skipped;
  std::vector<const RunFacts*> other_ranks;
  for (const Series& series : log.series) {
    if (ranks < series.facts.least_ranks || ranks > series.facts.most_ranks) {
      other_ranks.push_back(&series.facts);
      skipped[fmt::format("with {}, as {} has {}", ranks_in_words(series.facts),
                          experiment.fabric_name, ranks)] += series.points.size();
      continue;
    }
    const std::string name = collective_of(experiment, series.facts, selection);
    const auto* const known =
        std::ranges::find(all_collectives, name, [](Collective one) { return to_string(one); });
    if (known == all_collectives.end()) {
      skipped[fmt::format("of {}, which collsim does not model", name)] += series.points.size();
    } else if (!selection.collectives.empty() &&
               std::ranges::count(selection.collectives, *known) == 0) {
      skipped[fmt::format("of {}, which --collective does not name", name)] += series.points.size();
    } else {
      add_series(experiment, series, *known, selection);
    }
  }
  if (other_ranks.size() == log.series.size()) refuse_ranks(experiment, other_ranks);
  if (!selection.forced) note_forced(experiment);
  std::vector<std::string> reasons;
  reasons.reserve(skipped.size());
  for (const auto& [reason, rows] : skipped)
    reasons.push_back(fmt::format("skipped {} {}", counted(rows, "row"), reason));
  if (experiment.cases.empty() && !selection.collectives.empty())
    throw InputError("no row is left: {}", listed(reasons));
  for (const std::string& reason : reasons) note(experiment, reason);

  if (std::ranges::all_of(experiment.cases,
                          [](const Case& one) { return one.schedule != nullptr; }))
    return;
  const RunFacts& facts = experiment.cases.front().facts;
  experiment.layout =
      find_layout(Problem(*experiment.fabric, experiment.group, Collective::allreduce), facts.gpu);
  for (const std::string& sentence : experiment.layout.assumptions) note(experiment, sentence);
  const auto elsewhere = [&](const Case& one) {
    return one.facts.hosts > 0 && one.facts.hosts != experiment.layout.boxes;
  };
  if (!std::ranges::all_of(experiment.cases, elsewhere)) {
    if (const std::size_t rows = std::erase_if(experiment.cases, elsewhere); rows > 0)
      note(experiment, fmt::format("skipped {} from another number of hosts than {}",
                                   counted(rows, "row"), experiment.layout.boxes));
  } else {
    note(experiment,
         fmt::format("the log lists {}, but the ranks of {} are in {}; is it the right fabric?",
                     counted(facts.hosts, "host"), experiment.fabric_name,
                     counted(experiment.layout.boxes, "box")));
  }
}

NcclCosts nccl_costs_for(const Profile& profile, const Layout& layout) {
  if (profile.nccl) {
    NcclCosts costs = *profile.nccl;
    for (const std::optional<Tier>& tier : {layout.inside, layout.across}) {
      if (!tier) continue;
      if (const LinkCosts* fitted = profile.nccl->find_class(tier->link_class, tier->kind))
        costs.classes.emplace(tier->link_class, *fitted);
    }
    add_default_classes(costs, layout);
    return costs;
  }
  constexpr double unlimited = 1e12;
  NcclCosts costs{.launch = microseconds(profile.launch),
                  .nvls_latency = microseconds(profile.launch),
                  .channel_rate = unlimited,
                  .ll128_channel_rate = unlimited,
                  .copy_rate = unlimited,
                  .choices = {.protocols = {false, false, true},
                              .algorithms = {true, true, false, false},
                              .fastest = true}};
  for (const std::optional<Tier>& tier : {layout.inside, layout.across}) {
    if (!tier) continue;
    const auto found = profile.classes.find(tier->link_class);
    const ClassCosts& own = found == profile.classes.end() ? profile.other_classes : found->second;
    const double hop = tier->latency + microseconds(own.per_message + own.latency);
    costs.classes[tier->link_class] =
        LinkCosts{.efficiency = own.efficiency,
                  .hop = hop,
                  .simple_step = hop > 0 ? microseconds(own.per_message) / hop : 0};
  }
  return costs;
}

Prediction predict(const Layout& layout, const Case& one, const NcclCosts& costs) {
  return predict(layout, costs, one.call, one.forced.value_or(costs.choices));
}

Prediction predict(const Experiment& experiment, const Case& one, const Profile& profile) {
  if (!one.schedule)
    return predict(experiment.layout, one, nccl_costs_for(profile, experiment.layout));
  const auto time_under = [&](const Profile& costs) {
    return simulate(*one.schedule, *experiment.fabric, costs, one.call.size, one.facts.slices).time;
  };
  return {.method = {}, .time = time_under(profile), .ideal = time_under({})};
}

}  // namespace collsim
