#include "validation/triage/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/median.hpp"
#include "base/text.hpp"
#include "validation/triage/inference.hpp"
#include "validation/triage/stated_verdict.hpp"
#include "validation/triage/statements.hpp"

namespace collsim {
namespace {

/// Times within this factor of the prediction are healthy, even where its range is narrower.
constexpr double healthy_ratio = 1.15;

template <class Value>
double median_over(const TriageRows& rows, const Value& value) {
  std::vector<double> values;
  for (const TriageRow* row : rows) values.push_back(value(*row));
  return median_of(std::move(values));
}

double slowdown(const TriageRow& row) {
  return row.logged->measured / row.predicted.time;
}

/// Above 1 if the row is slower than its range, and than `ratio` times its prediction.
double slowness(const TriageRow& row, double ratio = healthy_ratio) {
  return row.logged->measured / std::max(row.predicted.high, row.predicted.time * ratio);
}

/// Above 1 if the row is faster than its range, and than a well-tuned cluster may be.
double fastness(const TriageRow& row) {
  constexpr double tuned_ratio = 1.3;
  return std::min(row.predicted.low, row.predicted.time / tuned_ratio) / row.logged->measured;
}

/// What most of some rows show, and the largest row that shows it.
struct Pace {
  Verdict verdict = Verdict::healthy;
  const TriageRow* row = nullptr;
};

Pace pace_of(const TriageRows& rows, double slow_ratio = healthy_ratio) {
  const auto verdict_of = [&](const TriageRow* row) {
    if (slowness(*row, slow_ratio) > 1) return Verdict::slow;
    return fastness(*row) > 1 ? Verdict::faster_than_expected : Verdict::healthy;
  };
  TriageRows by_pace = rows;
  std::ranges::sort(by_pace, {}, [&](const TriageRow* row) { return slowness(*row, slow_ratio); });
  const Verdict verdict = verdict_of(by_pace[(rows.size() - 1) / 2]);
  return {verdict, *std::ranges::find_if(rows.rbegin(), rows.rend(), [&](const TriageRow* row) {
            return verdict_of(row) == verdict;
          })};
}

void admit_assumed_nics(Diagnosis& diagnosis, const StatedRun& run) {
  if (run.fabric_is_inferred && run.as_run.layout.across) {
    diagnosis.sentences.emplace_back(
        "The NICs were assumed. If the hosts have fewer or slower ones by design, there may be no "
        "fault: give --nics and --nic-speed, or the topology.");
  }
}

/// Names the faults that would give the times of the `large` sizes, after `lead`.
void add_inferred_causes(Diagnosis& diagnosis, const std::string& lead, const StatedRun& run,
                         const TriageRows& rows, const TriageRows& large, const TriageRow& quoted) {
  const Experiment& experiment = run.as_run;
  const std::vector<InferredCause> causes =
      infer_causes(experiment, run.profile, rows, large, quoted);
  std::string names;
  for (const InferredCause& cause : causes) {
    names += names.empty() ? fmt::format("this is what {} would give", cause.description)
                           : fmt::format(", or {}", cause.description);
  }
  if (causes.empty()) {
    names = fmt::format(
        "no fault that collsim knows gives these times; it is as if {} gave {:.2g}% of what it "
        "should",
        quoted.predicted.network_bound ? "the network" : "the inside of a box",
        100 / slowdown(quoted));
  }
  diagnosis.sentences.push_back(fmt::format("{}; {}.", lead, names));
  for (const InferredCause& cause : causes) {
    diagnosis.faults.push_back({cause.kind});
    diagnosis.sentences.push_back(fmt::format(
        "To confirm {}, which gives {:.4g} GB/s: {}.", cause.description,
        busbw_of(experiment, quoted, cause.time),
        how_to_confirm(cause.kind, experiment.layout.amd, experiment.fabric->transport)));
  }
  if (const auto settings = unmodelled_settings(*quoted.logged->metadata.evidence);
      !settings.empty()) {
    diagnosis.sentences.push_back(
        fmt::format("The run also sets {}, which collsim does not model; try it without.",
                    listed(settings, 8)));
  }
}

/// Says that the links of a cut are the NICs of a host, or returns "".
std::string name_nics(const Experiment& experiment, const Cut& cut) {
  const Fabric& fabric = *experiment.fabric;
  const bool are_ports = std::ranges::all_of(cut.links, [&](LinkId id) {
    const Link& link = fabric.link(id);
    return kind_of_link(fabric, link) == LinkKind::network &&
           (fabric.node(link.from).kind == NodeKind::nic ||
            fabric.node(link.to).kind == NodeKind::nic);
  });
  if (cut.links.empty() || !are_ports) return "";
  if (cut.links.size() > 1) return fmt::format(", at {} NICs", cut.links.size());
  return experiment.layout.box_ranks == 1 ? ", at the one NIC beside the GPU" : ", at one NIC";
}

/// Says whether the fabric, the algorithm or software takes most of the row's time.
std::string describe_limit(const Experiment& experiment, const TriageSection& section,
                           const TriageRow& row) {
  if (row.fabric >= std::max(row.algorithm, row.protocol)) {
    const Bound& bound =
        row.fabric < row.bound && section.switch_bound ? *section.switch_bound : section.bound;
    const std::string nics = name_nics(experiment, bound.cut);
    const bool seems_above = !nics.empty() && busbw_of(experiment, row, row.logged->measured) >
                                                  bound.cut.bandwidth.gigabytes_per_second();
    return fmt::format(
        "the limit is the fabric{} ({}){}", nics, bound.description,
        seems_above ? ". Busbw can pass that rate, as it also counts what stays inside a host"
                    : "");
  }
  if (!experiment.other_groups.empty()) return "the groups share their links";
  return fmt::format("the limit is the {} of {}, not the fabric",
                     row.algorithm > row.protocol ? "algorithm" : "software costs", row.method());
}

std::string figures_of(const Experiment& experiment, const TriageRow& row) {
  const std::string groups =
      experiment.other_groups.empty()
          ? ""
          : fmt::format("{} groups of {} run at once, each at ", experiment.other_groups.size() + 1,
                        experiment.group.size());
  return fmt::format("{}{:.4g} GB/s busbw at {}, against {:.4g} expected", groups,
                     busbw_of(experiment, row, row.logged->measured),
                     to_string(row.logged->call.size),
                     busbw_of(experiment, row, row.predicted.time));
}

/// The verdict on the large sizes, where no file states a fault that costs time.
Diagnosis diagnose_times(const StatedRun& run, const TriageSection& section, const TriageRows& rows,
                         const TriageRows& large, Pace pace) {
  const Experiment& experiment = run.as_run;
  const TriageRow& row = *pace.row;
  const std::string figures = figures_of(experiment, row);
  if (pace.verdict == Verdict::healthy) {
    const int hosts = row.logged->metadata.hosts;
    const bool one_domain =
        hosts > 1 && experiment.layout.boxes == 1 && !run.findings.other_machine;
    return {Verdict::healthy,
            {fmt::format(
                "Healthy: {}; {}{}.", figures,
                one_domain ? fmt::format("one NVLink domain spans the {} hosts, and ", hosts) : "",
                describe_limit(experiment, section, row))}};
  }
  if (run.findings.other_machine) {
    return {Verdict::unclear,
            {fmt::format("Unclear: {}; but {}. {}", figures, *run.findings.other_machine,
                         run.fabric_is_inferred ? "Give each kind of host's logs apart."
                                                : "Give the right fabric, or the log alone.")}};
  }
  if (pace.verdict == Verdict::faster_than_expected) {
    return {
        pace.verdict,
        {fmt::format("Faster than expected: {}; the fabric may be better than it is described, or "
                     "the profile may need `collsim calibrate`.",
                     figures)}};
  }
  if (row.logged->schedule) {
    return {Verdict::slow,
            {fmt::format("Slow: {}; fit the profile to this machine with `collsim calibrate`.",
                         figures)}};
  }
  // At medium sizes the model's error is as large as the effect of a faulty link, unless that is
  // gross.
  constexpr double min_transfer_share = 0.85;
  constexpr double gross = 3;
  if (row.predicted.transfer < row.predicted.time * min_transfer_share && slowness(row) < gross) {
    return {Verdict::unclear,
            {fmt::format("Unclear: {}; at these sizes latency and slow links look alike, so "
                         "measure larger ones.",
                         figures)}};
  }
  Diagnosis diagnosis{Verdict::slow};
  add_inferred_causes(diagnosis, "Slow: " + figures, run, rows, large, row);
  admit_assumed_nics(diagnosis, run);
  return diagnosis;
}

/// The verdict on the small sizes. It has no sentence if they are not slow and there are large
/// ones.
Diagnosis diagnose_small_sizes(const Experiment& experiment, const TriageRows& small,
                               bool no_large_sizes) {
  constexpr double slow_ratio = 1.5;
  const Pace pace = pace_of(small, slow_ratio);
  const std::string figures = fmt::format(
      "{:.4g} us at {}, against {:.4g} expected", microseconds(pace.row->logged->measured),
      to_string(pace.row->logged->call.size), microseconds(pace.row->predicted.time));
  if (pace.verdict == Verdict::slow) {
    return {
        Verdict::small_sizes_slow,
        {fmt::format("Small sizes are slow: {}; {}. `collsim calibrate` fits those costs.", figures,
                     experiment.layout.across ? "network hops cost more, as with another "
                                                "--transport, or NCCL_PROTO keeps NCCL from LL"
                                              : "launches or hops cost more, as when NCCL_PROTO "
                                                "keeps NCCL from LL, or the CPU is slow")}};
  }
  if (!no_large_sizes) return {};
  return {
      Verdict::unclear,
      {fmt::format("Unclear: these sizes show only latency, which is not slow: {}. Measure larger "
                   "ones to test the links.",
                   figures)}};
}

std::string diagnose_above_bound(const Experiment& experiment, const TriageSection& section,
                                 const TriageRows& above) {
  const TriageRow& worst = **std::ranges::max_element(
      above, {}, [](const TriageRow* row) { return row->bound / row->logged->measured; });
  const double algbw =
      static_cast<double>(worst.logged->call.size.count) / worst.logged->measured.count();
  const std::string figures = fmt::format(
      "Above the bound at {}: up to {:.4g} GB/s busbw, where the links allow {:.4g}",
      counted(above.size(), "size"), busbw_of(experiment, worst, worst.logged->measured),
      busbw_of(experiment, worst, worst.bound));
  if (section.switch_bound && section.switch_bound->algbw &&
      algbw <= section.switch_bound->algbw->bytes_per_second()) {
    const double limit = section.switch_bound->algbw->gigabytes_per_second() *
                         bus_factor(Collective::allreduce, experiment.group.size());
    return fmt::format(
        "{}. Switches that reduce (NVLS) explain it, as they raise the bound to {:.4g}{}.", figures,
        limit,
        experiment.layout.nvls
            ? ""
            : "; but this fabric's do not, so its links may be faster than it says");
  }
  const bool sharp =
      experiment.layout.across && worst.logged->call.collective == Collective::allreduce;
  return fmt::format(
      "{}. There must be {:.3g} times the bandwidth of the bottleneck ({}): more or faster links "
      "than the fabric says{}, or the log is of another machine or collective.",
      figures, worst.bound / worst.logged->measured, section.bound.description,
      sharp ? ", or network switches that reduce (SHARP)" : "");
}

/// Names the sizes that are much slower than both of their neighbours.
std::string diagnose_outliers(const TriageRows& rows) {
  constexpr double slow_ratio = 1.4;
  std::vector<std::string> sizes;
  for (std::size_t i = 1; i + 1 < rows.size(); ++i) {
    if (slowdown(*rows[i]) >
        slow_ratio * std::max({slowdown(*rows[i - 1]), slowdown(*rows[i + 1]), 1.0}))
      sizes.push_back(to_string(rows[i]->logged->call.size));
  }
  if (sizes.empty()) return "";
  return fmt::format(
      "Slower than the sizes on either side: {}. If that repeats, NCCL chooses badly there, and "
      "`collsim tune` may help.",
      listed(sizes, 6));
}

/// A healthy verdict goes by most of the large sizes, so the largest may still be slow.
std::string diagnose_largest(const Experiment& experiment, const TriageRow& row) {
  if (slowness(row) <= 1) return "";
  return fmt::format(
      "But the largest size is slow: {}. Measure it again with larger ones, which show the links "
      "best.",
      figures_of(experiment, row));
}

/// A section's rows by ascending size, and those of them that show each thing.
struct SortedRows {
  TriageRows all{};
  TriageRows large{};
  TriageRows small{};
  TriageRows above{};  // the bound
};

SortedRows sort_rows(const TriageSection& section) {
  SortedRows rows;
  for (const TriageRow& row : section.rows) rows.all.push_back(&row);
  std::ranges::sort(rows.all, {},
                    [](const TriageRow* row) { return std::pair(row->logged->call.size, row); });
  for (const TriageRow* row : rows.all) {
    const double transfer_share =
        (row->logged->schedule ? row->predicted.ideal : row->predicted.transfer) /
        row->predicted.time;
    if (transfer_share < 0.1) rows.small.push_back(row);
    if (row->above_bound()) rows.above.push_back(row);
    if (transfer_share >= 0.1 &&
        row->logged->call.size.count >= rows.all.back()->logged->call.size.count / 4)
      rows.large.push_back(row);
  }
  return rows;
}

/// The verdict where files state faults that cost time. The times may show that there are more.
Diagnosis complete_stated(StatedVerdict stated, const StatedRun& run, const SortedRows& rows,
                          Pace pace) {
  Diagnosis diagnosis = std::move(stated.diagnosis);
  if (pace.verdict == Verdict::slow && !rows.large.empty()) {
    if (stated.may_hide_others) {
      diagnosis.sentences.emplace_back(
          "The run is slower than the simulation of that, whose cost depends on the hosts, so "
          "measure again once it is mended.");
    } else {
      add_inferred_causes(diagnosis, "So there is more", run, rows.all, rows.large, *pace.row);
    }
  }
  if (std::ranges::count(diagnosis.faults, FaultKind::missing_nics, &NamedFault::kind) > 0)
    admit_assumed_nics(diagnosis, run);
  std::ranges::move(stated.remarks, std::back_inserter(diagnosis.sentences));
  return diagnosis;
}

}  // namespace

double busbw_of(const Experiment& experiment, const TriageRow& row, Seconds time) {
  return static_cast<double>(row.logged->call.size.count) / time.count() / 1e9 *
         bus_factor(row.logged->call.collective, experiment.group.size());
}

Diagnosis diagnose(const StatedRun& run, const TriageSection& section) {
  const Experiment& experiment = run.as_run;
  if (experiment.group.size() == 1)
    return {Verdict::unclear,
            {"Unclear: a single rank sends nothing, so this says nothing of the fabric."}};
  const SortedRows rows = sort_rows(section);
  const Pace pace = pace_of(rows.large.empty() ? TriageRows{rows.all.back()} : rows.large);
  StatedVerdict stated;
  if (!pace.row->logged->schedule)
    stated =
        weigh_stated_faults(run, *pace.row, pace.verdict == Verdict::slow, !rows.large.empty());
  if (stated.diagnosis.verdict == Verdict::slow)
    return complete_stated(std::move(stated), run, rows, pace);

  Diagnosis diagnosis;
  std::vector<std::string>& sentences = diagnosis.sentences;
  if (!rows.large.empty()) diagnosis = diagnose_times(run, section, rows.all, rows.large, pace);
  if (!rows.large.empty() && pace.verdict == Verdict::healthy)
    sentences.push_back(diagnose_largest(experiment, *rows.large.back()));
  if (!rows.above.empty() && !run.findings.other_machine) {
    const bool expected = rows.above.back()->fabric <= rows.above.back()->logged->measured;
    const bool leads = !expected && diagnosis.verdict < Verdict::above_the_bound;
    sentences.insert(leads ? sentences.begin() : sentences.end(),
                     diagnose_above_bound(experiment, section, rows.above));
    if (leads) diagnosis.verdict = Verdict::above_the_bound;
  }
  if (!rows.small.empty()) {
    const Diagnosis small = diagnose_small_sizes(experiment, rows.small, rows.large.empty());
    if (sentences.empty()) diagnosis.verdict = small.verdict;
    std::ranges::copy(small.sentences, std::back_inserter(sentences));
  }
  std::ranges::move(stated.remarks, std::back_inserter(sentences));
  sentences.push_back(diagnose_outliers(rows.all));
  std::erase(sentences, "");
  return diagnosis;
}

}  // namespace collsim
