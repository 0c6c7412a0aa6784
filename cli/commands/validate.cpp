// `collsim validate`: compares predicted times with measured times.
#include "cli/commands/validate.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/io/json_writer.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/flags/problem_flags.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/output.hpp"
#include "cli/tables/validation_table.hpp"
#include "validation/prediction/predict_run.hpp"
#include "validation/prediction/validation_report.hpp"

namespace collsim::cli {

using namespace real;

namespace {

/// Parses "0.15" or "15%".
double parse_fraction(const std::string& text) {
  return text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1), 0, 1e8) / 100
                             : parse_number(text, 0, 1e6);
}

void require_errors_within(const Validation& validation, double limit) {
  if (validation.unpredicted > 0)
    throw RunError("--max-error cannot pass, since {} could not be predicted",
                   counted(validation.unpredicted, "result"));
  const Observation& worst = validation.worst();
  if (std::abs(worst.error()) > limit) {
    throw RunError("{} at {} has an error of {:+.1f}%, beyond --max-error {:g}%", worst.algorithm,
                   to_string(worst.size), 100 * worst.error(), 100 * limit);
  }
}

/// Measurements beside their predictions, from any of the three sources.
struct ValidatedRun {
  Problem problem;
  Validation validation;
  Json inputs;  ///< for the report, which adds those of the problem
};

Json source_inputs(const std::string& source, const std::string& backend, const std::string& device,
                   ElementType type) {
  return {{"source", source}, {"backend", backend}, {"device", device}, {"type", to_string(type)}};
}

ValidatedRun validate_emulation(const Arguments& arguments, const Fabric& fabric,
                                ElementType type) {
  const Problem problem = problem_from(arguments, fabric);
  return {problem, run_emulated(arguments, problem),
          source_inputs("emulation", "tcp", "cpu", type)};
}

/// Predicts a saved run or a live run. Returns nullopt on the ranks that do not write the report.
std::optional<ValidatedRun> validate_real_run(const Arguments& arguments, const Fabric& fabric,
                                              const std::optional<os::Launch>& launch) {
  const bool saved = arguments.has("report");
  std::optional<Profile> profile;
  if (arguments.has("profile")) profile = profile_from(arguments, fabric);
  const std::optional<RunRecord> record =
      saved ? read_saved_run(arguments)
            : run_on_hosts(arguments, problem_from(arguments, fabric), launch);
  if (!record) return std::nullopt;
  const Problem problem = at_place(arguments.operand, [&] { return problem_of(*record, fabric); });
  return ValidatedRun{problem, predict_run(problem, *record, profile, driver_from(arguments)),
                      source_inputs(saved ? arguments.value("report") : "run", record->backend,
                                    record->device, record->type)};
}

/// The job that a launcher started this process in, if a live run is to use that job's ranks.
std::optional<os::Launch> launch_of_live_run(const Arguments& arguments) {
  if (arguments.has("report") || arguments.has("emulate")) return std::nullopt;
  std::optional<os::Launch> launch = os::find_launch();
  // A container may set RANK=0 and WORLD_SIZE=1. Such a job of one rank starts local ranks instead.
  if (!launch || launch->size == 1) return std::nullopt;
  return launch;
}

void run_validate(const Arguments& arguments) {
  const std::optional<double> limit = arguments.read_if("max-error", parse_fraction);
  const ElementType type = job_settings_from(arguments).reduction.type;
  if (arguments.has("scale") && !arguments.has("emulate"))
    throw InputError("--scale cannot be given without --emulate");
  const std::optional<os::Launch> launch = launch_of_live_run(arguments);
  std::vector<std::string> inputs = simulation_inputs(arguments);
  if (arguments.has("report")) inputs.push_back(arguments.value("report"));
  Outputs outputs = outputs_of_rank(arguments, launch ? launch->rank : 0, inputs);
  const Fabric fabric = fabric_from(arguments);
  std::optional<ValidatedRun> run = arguments.has("emulate") && !arguments.has("report")
                                        ? validate_emulation(arguments, fabric, type)
                                        : validate_real_run(arguments, fabric, launch);
  if (!run) return;
  if (launch && launch->rank != 0) outputs = outputs_in_place_of_rank_0(arguments, inputs);
  if (const auto note = run->problem.relay_note())
    run->validation.notes.push_back(fmt::format("In the prediction, {}.", *note));
  run->inputs["max_error"] = report::figure(limit);
  outputs.emit(validation_table(arguments.operand, run->problem, run->validation), [&] {
    return validation_report(arguments.operand, run->problem, run->inputs, run->validation);
  });
  if (!run->validation.failure.empty()) throw RunError("{}", run->validation.failure);
  if (limit) require_errors_within(run->validation, *limit);
}

}  // namespace

std::vector<Flag> validate_job_flags() {
  return job_flags("4MiB,16MiB");
}

Command validate_command() {
  std::vector<Flag> flags{
      {"emulate", 0, "", "build the fabric on this machine, from shaped network namespaces"},
      Flag{"scale", 0, "FACTOR",
           "multiplies every emulated bandwidth: at most 1, such as 0.01 (default: what this "
           "machine can carry)"}
          .recorded_in_report(),
      {"report", 0, "FILE", "take the measurements from a saved report of `collsim run`"},
      Flag{"profile", 0, "PROFILE", "predict with this, instead of a profile fitted to probes"}
          .with_choices(profile_flag().choices)
          .recorded_in_report(),
      no_shortcuts_flag(),
      {"max-error", 0, "LIMIT", "exit with 1 if any error is beyond this, such as 0.15 or 15%"}};
  for (Flag& flag : validate_job_flags()) flags.push_back(std::move(flag));
  return {"validate",
          "FABRIC",
          "Run algorithms for real, and hold the predictions against the measurements",
          {"collsim validate star:4 --emulate --sizes 4MiB -a ring -a direct",
           "collsim validate star:2 --sizes 1MiB -a ring --json -"},
          problem_flags(flags),
          run_validate};
}

}  // namespace collsim::cli
