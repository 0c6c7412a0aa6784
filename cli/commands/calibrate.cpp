// `collsim calibrate`: fits a profile to logs of measured times.
#include "base/error.hpp"
#include "cli/commands/commands.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/experiment_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/calibration_table.hpp"
#include "validation/calibration/reports.hpp"

namespace collsim::cli {
namespace {

void run_calibrate(const Arguments& arguments) {
  const Outputs outputs(arguments, {"json"}, arguments.operands);
  const OutputFile file = output_file_from(arguments, "output", outputs, arguments.operands);
  std::vector<Experiment> experiments = experiments_from(arguments);
  std::erase_if(experiments, [](const Experiment& experiment) { return experiment.calls.empty(); });
  if (experiments.empty()) throw InputError("no LOG has a collective that collsim models");
  const Calibration calibration = calibrate(experiments);
  outputs.emit(calibration_tables(experiments, calibration),
               [&] { return calibrate_report(experiments, calibration); },
               {{&file, [&] { return profile_file(calibration); }}});
}

}  // namespace

Command calibrate_command() {
  std::vector<Flag> flags =
      experiment_flags({Flag{"output", 'o', "PROFILE", "the profile to write"}.as_required()});
  for (Flag& flag : flags) {
    if (flag.name == "nodes" || flag.name == "ranks")
      flag = flag.as_repeatable("once, or once for each LOG");
  }
  return {"calibrate",
          "FABRIC LOG [FABRIC LOG ...]",
          "Fit a profile to measured times, so as to predict other sizes and other fabrics",
          {"collsim calibrate h100:2 examples/allreduce.log -o profile.json"},
          std::move(flags),
          run_calibrate};
}

}  // namespace collsim::cli
