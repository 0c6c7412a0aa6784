#include <fmt/core.h>

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags/cluster_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/table.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

std::string table_of(const TriageSection& section, int ranks) {
  std::vector<Row> rows{{"size", "measured", "predicted", "error", "bound", "busbw", "method",
                         "fabric", "algorithm", "protocol", "unexplained"},
                        {"", "us", "us", "", "us", "GB/s"}};
  for (const TriageRow& row : section.rows) {
    const Call& call = row.one->call;
    const auto share = [&](Seconds part) {
      return fmt::format("{}%", std::lround(100 * (part / row.one->measured)));
    };
    const double busbw = static_cast<double>(call.size.count) / row.one->measured.count() / 1e9 *
                         bus_factor(call.collective, ranks);
    rows.push_back(
        {to_string(call.size),
         rounded(microseconds(row.one->measured)) + (row.above_bound() ? "!" : " "),
         rounded(microseconds(row.predicted.time)), fmt::format("{:+.1f}%", 100 * row.error()),
         fmt::format("{:.1f}", microseconds(row.bound)), fmt::format("{:.2f}", busbw), row.method(),
         share(row.fabric), share(row.algorithm), share(row.protocol), share(row.unexplained)});
  }
  using enum Align;
  return tabulate(rows, {right, right, right, right, right, right, left, right});
}

std::string text_of(const Experiment& experiment, const Profile& profile,
                    std::span<const TriageSection> sections) {
  const int ranks = experiment.group.size();
  std::string text = fmt::format(
      "{} on {}, {}\nprofile {}{}\nThe last four columns split the measured time; ! marks a time "
      "that beats the bound.\n",
      experiment.log_name, experiment.fabric_name, counted(ranks, "rank"), profile.name,
      profile.source.empty() ? "" : fmt::format(": {}", profile.source));
  if (sections.empty())
    return fmt::format("{} has no collective that collsim models: {}\n", experiment.log_name,
                       listed(experiment.notes));
  std::string verdicts;
  for (const TriageSection& section : sections) {
    text += fmt::format("\n{}\n{}", section.title, table_of(section, ranks));
    verdicts += fmt::format("\n{}:\n", section.title);
    for (const std::string& sentence : section.diagnosis)
      verdicts += fmt::format("  {}\n", sentence);
  }
  return text + verdicts;
}

void run_triage(const Arguments& arguments) {
  std::vector<std::string> inputs = arguments.operands;
  inputs.push_back(arguments.one("profile"));
  const Outputs outputs(arguments, {"json"}, inputs);
  const Experiment experiment = std::move(experiments_from(arguments).front());
  const Profile profile = nccl_profile_from(arguments, *experiment.fabric, experiment.layout);
  const std::vector<TriageSection> sections = triage(experiment, profile);
  outputs.emit(text_of(experiment, profile, sections),
               [&] { return triage_report(experiment, profile, sections); });
}

}  // namespace

Command triage_command() {
  return {"triage",
          "FABRIC LOG",
          "Say whether measured times are good, and what is to blame if they are not",
          {"collsim triage examples/host.xml examples/allreduce.log --nodes 2"},
          experiment_flags({nccl_profile_flag()}),
          run_triage};
}

}  // namespace collsim::cli
