#include "cli/tables/triage_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "cli/tables/table.hpp"
#include "cli/tables/time_range.hpp"
#include "cli/tables/wrapping.hpp"
#include "validation/triage/report.hpp"

namespace collsim::cli {
namespace {

std::string measured_table(const TriageSection& section, int ranks) {
  std::vector<Row> rows{
      {"size", "measured us ", "predicted us", "range us", "error", "busbw GB/s", "method"}};
  for (const TriageRow& row : section.rows) {
    const NcclCall& call = row.logged->call;
    const double busbw = static_cast<double>(call.size.count) / row.logged->measured.count() / 1e9 *
                         bus_factor(call.collective, ranks);
    rows.push_back({to_string(call.size),
                    rounded(microseconds(row.logged->measured)) + (row.above_bound() ? "!" : " "),
                    rounded(microseconds(row.predicted.time)),
                    time_range(row.predicted.low, row.predicted.high),
                    fmt::format("{:+.1f}%", 100 * row.error()), fmt::format("{:.2f}", busbw),
                    row.method()});
  }
  using enum Align;
  return tabulate(rows, {right, right, right, right, right, right, left}) +
         (std::ranges::any_of(section.rows, &TriageRow::above_bound)
              ? "! marks a time that beats the bound.\n"
              : "");
}

std::string time_split_table(const TriageSection& section) {
  std::vector<Row> rows{{"size", "bound us", "fabric", "algorithm", "protocol", "unexplained"}};
  for (const TriageRow& row : section.rows) {
    const auto share = [&](Seconds part) {
      return fmt::format("{}%", std::lround(100 * (part / row.logged->measured)));
    };
    rows.push_back({to_string(row.logged->call.size),
                    fmt::format("{:.1f}", microseconds(row.bound)), share(row.fabric),
                    share(row.algorithm), share(row.protocol), share(row.unexplained)});
  }
  return "\nWhere the measured time goes\n" + tabulate(rows, {Align::right});
}

/// Tells one run from the others, as in " (pairs.log, line 40; node1, node2)".
std::string run_label(const TriageRequest& request, const Triage& triage, const TriageRun& run) {
  if (triage.runs.size() == 1) return "";
  std::vector<std::string> where{request.logs.size() > 1 ? run.log : ""};
  if (std::ranges::count(triage.runs, run.log, &TriageRun::log) > 1)
    where.push_back(run.evidence->place);
  if (run.experiment) where.push_back(counted(run.experiment->group.size(), "rank"));
  std::erase(where, "");
  const std::vector<std::string> hosts = run.evidence->hosts();
  return fmt::format(" ({}{})", listed(where), hosts.empty() ? "" : " on " + listed(hosts, 4));
}

std::string diagnosis_lines(const std::string& title, const Diagnosis& diagnosis) {
  if (diagnosis.sentences.empty()) return "";
  std::string text = fmt::format("\n{}:\n", title);
  for (const std::string& sentence : diagnosis.sentences) text += fmt::format("  {}\n", sentence);
  return wrapped(text, 4);
}

std::string heading_of(const TriageRequest& request, const Triage& triage) {
  std::vector<std::string> logs;
  logs.reserve(request.logs.size());
  for (const NamedLog& log : request.logs) logs.push_back(log.name);
  const auto timed = std::ranges::find_if(
      triage.runs, [](const TriageRun& run) { return run.experiment != nullptr; });
  if (timed == triage.runs.end())
    return (logs.empty() ? request.fabric_name : listed(logs, 4)) + "\n";
  const Profile& profile = request.profile;
  int ranks = 0;
  for (const TriageRun& run : triage.runs) {
    if (!run.experiment) continue;
    ranks = std::max(ranks, run.experiment->group.size() *
                                static_cast<int>(run.experiment->other_groups.size() + 1));
  }
  return fmt::format("{} on {}, {}\nprofile {}{}\n", listed(logs, 4), request.fabric_name,
                     counted(ranks, "rank"), profile.name,
                     profile.source.empty() ? "" : fmt::format(": {}", profile.source));
}

}  // namespace

std::string triage_tables(const TriageRequest& request, const Triage& triage) {
  if (triage.runs.empty() && !request.logs.empty()) {
    std::vector<std::string> notes;
    notes.reserve(triage.notes.size());
    for (const auto& [log, note] : triage.notes) notes.push_back(note);
    return wrapped(fmt::format("{} has no collective that collsim models: {}",
                               request.logs.front().name, listed(notes)));
  }
  std::string tables;
  std::string diagnoses;
  for (const TriageRun& run : triage.runs) {
    const std::string label = run_label(request, triage, run);
    diagnoses += diagnosis_lines(untimed_title(run) + label, run.diagnosis);
    for (const TriageSection& section : run.sections) {
      tables += wrapped(fmt::format("\n{}{}", section.title, label)) +
                measured_table(section, run.experiment->group.size()) + time_split_table(section);
      diagnoses += diagnosis_lines(section.title + label, section.diagnosis);
    }
  }
  return wrapped(heading_of(request, triage)) + tables + diagnoses +
         diagnosis_lines(overall_title(triage), triage.overall);
}

}  // namespace collsim::cli
