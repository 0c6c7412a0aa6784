// Each known fault is tried on the model, and those that would give the measured times are named.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/median.hpp"
#include "base/text.hpp"
#include "validation/triage/triage.hpp"

namespace collsim {
namespace {

using Rows = std::vector<const TriageRow*>;

constexpr double close_enough = 1.15;

template <class Value>
double median(const Rows& rows, const Value& value) {
  std::vector<double> values;
  for (const TriageRow* row : rows) values.push_back(value(*row));
  return median_of(std::move(values));
}

double slowdown(const TriageRow& row) {
  return row.one->measured / row.predicted.time;
}

double busbw(const Experiment& experiment, const TriageRow& row, Seconds time) {
  return static_cast<double>(row.one->call.size.count) / time.count() / 1e9 *
         bus_factor(row.one->call.collective, experiment.group.size());
}

struct Suspect {
  std::string words;
  Layout layout;
  int most_channels = 0;
  double handicap = 0;  ///< for a fault with many values to try, one of which is bound to fit
  bool ring_only = false;
};

Layout scaled(Layout layout, bool across, double factor) {
  if (std::optional<Tier>& tier = across ? layout.across : layout.inside) {
    tier->rate *= factor;
    tier->pairs_rate *= factor;
  }
  return layout;
}

std::vector<Suspect> suspects_for(const Experiment& experiment) {
  const Layout& layout = experiment.layout;
  std::vector<Suspect> suspects;
  if (layout.nvls) {
    suspects.push_back({"NCCL with NVLS off", layout});
    suspects.back().layout.nvls = false;
  }
  if (layout.across) {
    suspects.push_back({.words = "NCCL using ring and not tree",
                        .layout = layout,

                        .ring_only = true});
    const int ports = layout.across->ports;
    for (int working = 1; working < ports; ++working) {
      Layout fewer = scaled(layout, true, static_cast<double>(working) / ports);
      if (fewer.across) fewer.across->ports = working;
      suspects.push_back({fmt::format("{} of your {} NICs", working, ports), fewer, 0,
                          ports % working == 0 ? 0 : 0.02});
    }
    for (const int part : {2, 4}) {
      suspects.push_back(
          {fmt::format("NICs at {:.4g} Gbps instead of {:.4g}",
                       layout.across->rate * 8 / ports / part, layout.across->rate * 8 / ports),
           scaled(layout, true, 1.0 / part), 0, 0.01});
    }
  }
  if (layout.inside && layout.inside->kind == LinkKind::gpu_link) {
    const double rate = layout.inside->rate;
    for (const double share : {2.0 / 3, 0.5, 4.0 / 9, 1.0 / 3}) {
      suspects.push_back({fmt::format("{} links of {:.4g} GB/s a GPU instead of {:.4g}",
                                      layout.inside->link_class, rate * share, rate),
                          scaled(layout, false, share), 0, 0.03});
    }
    for (const int generation : {3, 4, 5}) {
      const double pcie = pcie_bandwidth(1 << generation, 16).gigabytes_per_second();
      suspects.push_back(
          {fmt::format("PCIe {} instead of {}", generation, layout.inside->link_class),
           scaled(layout, false, pcie / rate), 0, 0.03});
      suspects.back().layout.nvls = false;
    }
  }
  for (const int channels : {1, 2, 4, 8})
    suspects.push_back(
        {fmt::format("NCCL on only {}", counted(channels, "channel")), layout, channels, 0.07});
  return suspects;
}

std::string blame(const Experiment& experiment, const Rows& large, const Profile& profile) {
  constexpr double most_misfit = 0.14;
  constexpr double as_likely = 0.05;

  std::vector<std::pair<double, std::string>> fits;
  for (const Suspect& suspect : suspects_for(experiment)) {
    NcclCosts costs = nccl_costs_for(profile, experiment.layout);
    if (suspect.ring_only) costs.choices.restrict_algorithms("ring");
    const double misfit = median(large, [&](const TriageRow& row) {
      Case one = *row.one;
      if (suspect.most_channels > 0) one.call.most_channels = suspect.most_channels;
      return std::abs(std::log(predict(suspect.layout, one, costs).time / one.measured));
    });
    if (misfit + suspect.handicap < most_misfit)
      fits.emplace_back(misfit + suspect.handicap, suspect.words);
  }
  std::ranges::sort(fits);
  if (fits.empty()) {
    return fmt::format(
        "no one fault explains it; it is as if {} gave {:.0f}% of what it should",
        large.back()->predicted.held_by_network ? "the network" : "the inside of a box",
        100 / median(large, slowdown));
  }
  std::string sentence = fmt::format("this is what {} would give", fits.front().second);
  for (std::size_t i = 1; i < std::min<std::size_t>(fits.size(), 4); ++i) {
    if (fits[i].first < fits[0].first + as_likely)
      sentence += fmt::format(", or {}", fits[i].second);
  }
  return sentence;
}

std::string largest_part(const TriageSection& section, const TriageRow& row) {
  if (row.fabric >= std::max(row.algorithm, row.protocol)) {
    const Bound& bound =
        row.fabric < row.bound && section.switch_bound ? *section.switch_bound : section.bound;
    return fmt::format("the limit is the fabric: {}", bound.description);
  }
  return fmt::format("the limit is the {} of {}, not the fabric",
                     row.algorithm > row.protocol ? "algorithm" : "software costs", row.method());
}

std::string of_large(const Experiment& experiment, const TriageSection& section, const Rows& large,
                     const Profile& profile) {
  const TriageRow& last = *large.back();
  const double ratio = median(large, slowdown);
  const std::string figures =
      fmt::format("{:.4g} GB/s busbw at {}, against {:.4g} expected",
                  busbw(experiment, last, last.one->measured), to_string(last.one->call.size),
                  busbw(experiment, last, last.predicted.time));
  if (ratio < 1 / close_enough) {
    return fmt::format(
        "Faster than expected: {}; the fabric may be better than it is described, or the profile "
        "may need `collsim calibrate`.",
        figures);
  }
  if (ratio <= close_enough)
    return fmt::format("Healthy: {}; {}.", figures, largest_part(section, last));
  // At middling sizes the model errs by as much as a faulty link would give.
  constexpr double telling = 0.85;
  if (!last.one->schedule && last.predicted.transfer < last.predicted.time * telling) {
    return fmt::format(
        "Unclear: {}; at these sizes latency and slow links look alike, so measure larger ones.",
        figures);
  }
  return fmt::format("Slow: {}; {}.", figures,
                     last.one->schedule ? "fit the profile to this machine with `collsim calibrate`"
                                        : blame(experiment, large, profile));
}

std::string of_small(const Experiment& experiment, const Rows& small, bool alone) {
  constexpr double notable = 1.5;
  const double ratio = median(small, slowdown);
  const std::string figures = fmt::format(
      "{:.4g} us, against {:.4g} expected",
      median(small, [](const TriageRow& row) { return microseconds(row.one->measured); }),
      median(small, [](const TriageRow& row) { return microseconds(row.predicted.time); }));
  if (ratio > notable) {
    return fmt::format(
        "Small sizes are slow: {}; {}. `collsim calibrate` fits those costs.", figures,
        experiment.layout.across ? "each network hop costs more than over InfiniBand, as with EFA "
                                   "or TCP, or NCCL_PROTO keeps NCCL from LL"
                                 : "launches or hops cost more, as when NCCL_PROTO keeps NCCL from "
                                   "LL, or the CPU is slow");
  }
  return alone ? fmt::format(
                     "These sizes show only latency, which is not slow: {}. Measure larger ones to "
                     "test the links.",
                     figures)
               : "";
}

std::string of_excess(const Experiment& experiment, const TriageSection& section,
                      const Rows& above) {
  const TriageRow& worst = **std::ranges::max_element(
      above, {}, [](const TriageRow* row) { return row->bound / row->one->measured; });
  const double algbw =
      static_cast<double>(worst.one->call.size.count) / worst.one->measured.count();
  const std::string figures =
      fmt::format("Above the bound at {}: up to {:.4g} GB/s busbw, where the links allow {:.4g}",
                  counted(above.size(), "size"), busbw(experiment, worst, worst.one->measured),
                  busbw(experiment, worst, worst.bound));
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
      experiment.layout.across && worst.one->call.collective == Collective::allreduce;
  return fmt::format(
      "{}. There must be {:.3g} times the bandwidth of {}: more or faster links than the fabric "
      "says{}, or the log is of another machine or collective.",
      figures, worst.bound / worst.one->measured, section.bound.description,
      sharp ? ", or network switches that reduce (SHARP)" : "");
}

/// Sizes that stand out from both of their neighbours.
std::string of_strays(const Rows& rows) {
  constexpr double notable = 1.4;
  std::vector<std::string> sizes;
  for (std::size_t i = 1; i + 1 < rows.size(); ++i) {
    if (slowdown(*rows[i]) >
        notable * std::max({slowdown(*rows[i - 1]), slowdown(*rows[i + 1]), 1.0}))
      sizes.push_back(to_string(rows[i]->one->call.size));
  }
  if (sizes.empty()) return "";
  return fmt::format(
      "Slower than the sizes on either side: {}. If that repeats, NCCL chooses badly there, and "
      "`collsim tune` may help.",
      listed(sizes, 6));
}

}  // namespace

std::vector<std::string> diagnose(const Experiment& experiment, const TriageSection& section,
                                  const Profile& profile) {
  if (experiment.group.size() == 1)
    return {"A single rank sends nothing, so this says nothing of the fabric."};
  Rows rows;
  for (const TriageRow& row : section.rows) rows.push_back(&row);
  std::ranges::sort(rows, {},
                    [](const TriageRow* row) { return std::pair(row->one->call.size, row); });
  Rows large;
  Rows small;
  Rows above;
  for (const TriageRow* row : rows) {
    const double moving =
        (row->one->schedule ? row->predicted.ideal : row->predicted.transfer) / row->predicted.time;
    if (moving < 0.1) small.push_back(row);
    if (row->above_bound()) above.push_back(row);
    if (moving >= 0.1 && row->one->call.size.count * 4 >= rows.back()->one->call.size.count)
      large.push_back(row);
  }
  std::vector<std::string> sentences;
  if (!large.empty()) sentences.push_back(of_large(experiment, section, large, profile));
  if (!above.empty()) {
    const bool expected = above.back()->fabric <= above.back()->one->measured;
    sentences.insert(expected ? sentences.end() : sentences.begin(),
                     of_excess(experiment, section, above));
  }
  if (!small.empty()) sentences.push_back(of_small(experiment, small, large.empty()));
  sentences.push_back(of_strays(rows));
  std::erase(sentences, "");
  return sentences;
}

}  // namespace collsim
