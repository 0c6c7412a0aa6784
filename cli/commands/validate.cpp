#include <cmath>

#include "base/io/json_writer.hpp"
#include "base/text.hpp"
#include "cli/commands/validation_sources.hpp"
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

double parse_share(const std::string& text) {
  return text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1), 0, 1e8) / 100
                             : parse_number(text, 0, 1e6);
}

void require_within(const Validation& validation, double limit) {
  if (validation.unpredicted > 0)
    throw RunError("--max-error cannot pass, since {} could not be predicted",
                   counted(validation.unpredicted, "result"));
  const Observation& worst = validation.worst();
  if (std::abs(worst.error()) > limit) {
    throw RunError("{} at {} has an error of {:+.1f}%, beyond --max-error {:g}%", worst.algorithm,
                   to_string(worst.size), 100 * worst.error(), 100 * limit);
  }
}

struct Outcome {
  Problem problem;
  Validation validation;
  Json inputs;
};

Json inputs_of(const std::string& source, const std::string& backend, const std::string& device,
               ElementType type) {
  return {{"source", source}, {"backend", backend}, {"device", device}, {"type", to_string(type)}};
}

/// Empty on the ranks that do not report.
std::optional<Outcome> measure_and_predict(const Arguments& arguments, const Fabric& fabric,
                                           ElementType type,
                                           const std::optional<os::Launch>& launch) {
  const bool saved = arguments.has("report");

  if (arguments.has("emulate") && !saved) {
    const Problem problem = problem_from(arguments, fabric);
    return Outcome{problem, run_emulated(arguments, problem),
                   inputs_of("emulation", "tcp", "cpu", type)};
  }
  std::optional<Profile> profile;
  if (arguments.has("profile")) profile = profile_from(arguments, fabric);
  const std::optional<RunRecord> record =
      saved ? read_saved_run(arguments)
            : run_on_hosts(arguments, problem_from(arguments, fabric), launch);
  if (!record) return std::nullopt;
  const Problem problem = at_place(arguments.operand, [&] { return problem_of(*record, fabric); });
  return Outcome{problem, predict_run(problem, *record, profile),
                 inputs_of(saved ? arguments.one("report") : "run", record->backend, record->device,
                           record->type)};
}

void run_validate(const Arguments& arguments) {
  const std::optional<double> limit = arguments.read_if("max-error", parse_share);
  const ElementType type = settings_from(arguments).reduction.type;
  if (arguments.has("scale") && !arguments.has("emulate"))
    throw InputError("--scale cannot be given without --emulate");
  std::optional<os::Launch> launch =
      arguments.has("report") || arguments.has("emulate") ? std::nullopt : os::find_launch();
  // A job of one rank, as a container's RANK=0 WORLD_SIZE=1 suggests, can start ranks of its own.
  if (launch && launch->size == 1) launch.reset();
  std::vector<std::string> inputs = simulation_inputs(arguments);
  if (arguments.has("report")) inputs.push_back(arguments.one("report"));
  Outputs outputs = outputs_of_rank(arguments, launch ? launch->rank : 0, inputs);
  const Fabric fabric = fabric_from(arguments);
  std::optional<Outcome> found = measure_and_predict(arguments, fabric, type, launch);
  if (!found) return;
  if (launch && launch->rank != 0) outputs = outputs_in_place_of_rank_0(arguments, inputs);
  Outcome& outcome = *found;
  if (const auto note = outcome.problem.relay_note())
    outcome.validation.notes.push_back(fmt::format("In the prediction, {}.", *note));
  outcome.inputs["max_error"] = report::figure(limit);
  outputs.emit(validation_table(arguments.operand, outcome.problem, outcome.validation), [&] {
    return validation_report(arguments.operand, outcome.problem, outcome.inputs,
                             outcome.validation);
  });
  if (!outcome.validation.failure.empty()) throw RunError("{}", outcome.validation.failure);
  if (limit) require_within(outcome.validation, *limit);
}

}  // namespace

Command validate_command() {
  std::vector<Flag> flags{
      {"emulate", 0, "", "build the fabric on this machine, from shaped network namespaces"},
      Flag{"scale", 0, "FACTOR",
           "multiplies every emulated bandwidth (default: what this machine can carry)"}
          .on_record(),
      {"report", 0, "FILE", "take the measurements from a saved report of `collsim run`"},
      Flag{"profile", 0, "PROFILE", "predict with this, instead of a profile fitted to probes"}
          .among(profile_flag().choices)
          .on_record(),
      {"max-error", 0, "LIMIT", "exit with 1 if any error is beyond this, such as 0.15 or 15%"}};
  for (Flag& flag : validated_job_flags()) flags.push_back(std::move(flag));
  return {"validate",
          "FABRIC",
          "Run algorithms for real, and hold the predictions against the measurements",
          {"collsim validate star:4 --emulate --sizes 4MiB -a ring -a direct",
           "collsim validate star:2 --sizes 1MiB -a ring --json -"},
          problem_flags(flags),
          run_validate};
}

}  // namespace collsim::cli
