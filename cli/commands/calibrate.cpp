#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags/cluster_flags.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/tables/table.hpp"
#include "sim/nccl/protocols.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

std::string tables(std::span<const Experiment> experiments, const Calibration& calibration) {
  std::vector<Row> values{{"parameter", "value", "default", "", "meaning"}};
  std::vector<std::string> defaults;
  for (const FittedValue& value : calibration.values) {
    if (value.status == "default") {
      defaults.push_back(fmt::format("{}={}", value.name, value.value));
    } else {
      values.push_back({value.name, value.value, value.fallback, value.status, value.meaning});
    }
  }
  std::vector<Row> fits{{"fabric", "log", "rows", "error before", "after"}};
  for (const Experiment& experiment : experiments) {
    const auto error = [&](const Profile& profile) {
      return fmt::format("{:.1f}%", 100 * mean_error(experiment, profile));
    };
    fits.push_back(
        {experiment.fabric_name, experiment.log_name, std::to_string(experiment.cases.size()),
         error(usual_nccl_profile(experiment.layout.generation)), error(calibration.profile)});
  }
  using enum Align;
  std::string text = tabulate(values, {left, right, right, left});
  if (!defaults.empty())
    text += fmt::format("\nNot determined by the data, so left at their defaults: {}\n",
                        listed(defaults, defaults.size()));
  for (const std::string& finding : calibration.findings)
    text += fmt::format("Note: {}.\n", finding);
  return fmt::format(
      "{}\nMean absolute error on the rows that were fitted; other rows will do worse\n{}", text,
      tabulate(fits, {left, left, right}));
}

void run_calibrate(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, arguments.operands);
  const OutputFile file = output_from(arguments, "output", outputs, arguments.operands);
  std::vector<Experiment> experiments = experiments_from(arguments);
  std::erase_if(experiments, [](const Experiment& experiment) { return experiment.cases.empty(); });
  if (experiments.empty()) throw InputError("no LOG has a collective that collsim models");
  const Calibration calibration = calibrate(experiments);
  outputs.emit(tables(experiments, calibration),
               [&] { return calibrate_report(experiments, calibration); },
               {{&file, [&] { return profile_file(calibration); }}});
}

}  // namespace

Command calibrate_command() {
  std::vector<Flag> flags =
      experiment_flags({Flag{"output", 'o', "PROFILE", "the profile to write"}.needed()});
  for (Flag& flag : flags) {
    if (flag.name == "nodes" || flag.name == "ranks")
      flag = flag.repeated("once, or once for each LOG");
  }
  return {"calibrate",
          "FABRIC LOG [FABRIC LOG ...]",
          "Fit a profile to measured times, so as to predict other sizes and other fabrics",
          {"collsim calibrate h100:2 examples/allreduce.log -o profile.json"},
          std::move(flags),
          run_calibrate};
}

}  // namespace collsim::cli
