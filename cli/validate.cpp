#include <sys/wait.h>

#include <cmath>

#include "cli/output.hpp"
#include "cli/problem_flags.hpp"
#include "cli/progress.hpp"
#include "cli/run_flags.hpp"
#include "cli/validation_table.hpp"
#include "topologies/error.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/json_writer.hpp"
#include "topologies/text.hpp"
#include "topologies/text_file.hpp"
#include "validation/emulation/emulate.hpp"
#include "validation/prediction/predict_run.hpp"
#include "validation/prediction/validation_report.hpp"
#include "validation/team/launcher.hpp"
#include "validation/team/process.hpp"

namespace collsim::cli {

using namespace real;

namespace {

std::vector<Flag> flags_of_the_job() {
  return job_flags("4MiB,16MiB");
}

/// Those of `flags` that were given another value than their default are errors.
void refuse(const Arguments& arguments, const std::vector<Flag>& flags, std::string_view reason) {
  for (const Flag& flag : flags) {
    if (arguments.has(flag.name) && arguments.one(flag.name) != flag.fallback)
      throw InputError("--{} cannot be given {}", flag.name, reason);
  }
}

Flag named(const std::string& name, std::optional<std::string> fallback = std::nullopt) {
  return {name, 0, "", "", std::move(fallback)};
}

std::optional<double> max_error_from(const Arguments& arguments) {
  if (!arguments.has("max-error")) return std::nullopt;
  const std::string& text = arguments.one("max-error");
  return at_place("--max-error", [&] {
    return text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1), 0, 1e8) / 100
                               : parse_number(text, 0, 1e6);
  });
}

Validation on_emulation(const Arguments& arguments, const Problem& problem) {
  refuse(arguments,
         {named("backend", "tcp"), named("device", "cpu"), named("rendezvous"), named("listen"),
          named("profile")},
         "with --emulate, which runs over TCP on this host and fits nothing");
  EmulationRequest request{arguments.values.at("algorithm"),
                           at_place("--sizes", [&] { return parse_sizes(arguments.one("sizes")); }),
                           settings_from(arguments)};
  request.settings.repeats.batch = request.settings.repeats.batch.value_or(1);
  if (arguments.has("scale"))
    request.scale =
        at_place("--scale", [&] { return parse_number(arguments.one("scale"), 1e-9, 1); });
  std::optional<ProgressBar> bar;
  request.announce = [&](Seconds time) {
    if (time > Seconds(10))
      tell(fmt::format("collsim: the run will take about {:.0f}s\n", time.count()));
    bar.emplace();
  };
  request.progress = [&](int done, int total) {
    if (bar) bar->show(done, total, "measured");
  };
  return emulate(problem, request);
}

/// Has collsim-run probe and run, as one rank of a launch or else on ranks of its own.
std::string run_on_hosts(const Arguments& arguments, const Problem& problem, bool launched) {
  const Descriptor fabric_file = memory_file(report::text_of(fabric_to_json(problem.fabric())));
  std::vector<std::string> words{runner_path(), "--fabric", path_of(fabric_file),
                                 "--probe",     "--json",   "-"};
  if (!launched)
    words.insert(words.end(), {"--local", std::to_string(problem.fabric().gpus().size())});
  if (is_rooted(problem.collective()) && !arguments.has("batch"))
    words.insert(words.end(), {"--batch", "1"});
  // Edits may have renumbered the GPUs, so the group is not passed on as it was typed.
  std::string members;
  for (const GlobalRank rank : problem.group().members())
    members += fmt::format("{}{}", members.empty() ? "" : ",", rank.value);
  words.insert(words.end(), {"--collective", to_string(problem.collective()), "--ranks", members,
                             "--root", std::to_string(problem.root().value)});
  for (std::string& word : words_of(arguments, flags_of_the_job()))
    words.push_back(std::move(word));
  const ProgramResult result = run_and_capture({words});
  if (WIFEXITED(result.status) && WEXITSTATUS(result.status) == 2)
    throw InputError("nothing was run");
  if (result.status != 0) throw RunError("collsim-run {}", describe_ending(result.status));
  return result.output;
}

void conclude(const Arguments& arguments, const Outputs& outputs, const Problem& problem,
              const Validation& validation, Json inputs) {
  const std::optional<double> limit = max_error_from(arguments);
  inputs["max_error"] = report::figure(limit);
  outputs.emit(validation_table(arguments.operand, problem, validation),
               [&] { return validation_report(arguments.operand, problem, inputs, validation); });
  if (limit && validation.unpredicted > 0)
    throw RunError("--max-error cannot pass, since {} could not be predicted",
                   counted(validation.unpredicted, "result"));
  const Observation& worst = validation.worst();
  if (limit && std::abs(worst.error()) > *limit) {
    throw RunError("{} at {} has an error of {:+.1f}%, beyond --max-error {:g}%", worst.algorithm,
                   to_string(worst.size), 100 * worst.error(), 100 * *limit);
  }
}

Json inputs_of(const std::string& source, const std::string& backend, const std::string& device,
               ElementType type) {
  return {{"source", source}, {"backend", backend}, {"device", device}, {"type", to_string(type)}};
}

void run(const Arguments& arguments) {
  max_error_from(arguments);
  const JobSettings settings = settings_from(arguments);
  const bool saved = arguments.has("report");
  const bool emulated = arguments.has("emulate");
  if (!emulated) refuse(arguments, {named("scale")}, "without --emulate");
  const std::optional<Launch> launch = saved || emulated ? std::nullopt : find_launch();
  const bool reports = !launch || launch->rank == 0;
  std::vector<std::string> inputs = algorithm_files(arguments);
  inputs.push_back(arguments.operand);
  for (const char* flag : {"report", "profile"})
    inputs.push_back(arguments.has(flag) ? arguments.one(flag) : "");
  const Outputs outputs(
      arguments, reports ? std::vector<std::string>{"json"} : std::vector<std::string>{}, inputs);
  const Fabric fabric = fabric_from(arguments);
  std::optional<Profile> profile;
  if (arguments.has("profile"))
    profile =
        at_place("--profile", [&] { return resolve_profile(arguments.one("profile"), fabric); });

  RunRecord record;
  if (saved) {
    std::vector<Flag> recorded = flags_of_the_job();
    recorded.insert(recorded.end(), {named("emulate"), named("ranks"), named("root", "0")});
    refuse(arguments, recorded, "with --report, which says what was run");
    record = at_place(arguments.one("report"), [&] {
      return read_run_record(parse_document(read_text_file(arguments.one("report"))));
    });
    const Collective asked =
        at_place("--collective", [&] { return parse_collective(arguments.one("collective")); });
    if (asked != Collective::allreduce && asked != record.collective)
      throw InputError("--collective is {}, but the report is of {}", to_string(asked),
                       to_string(record.collective));
  } else if (emulated) {
    const Problem problem = problem_from(arguments, fabric);
    return conclude(arguments, outputs, problem, on_emulation(arguments, problem),
                    inputs_of("emulation", "tcp", "cpu", settings.reduction.type));
  } else {
    const std::size_t gpus = fabric.gpus().size();
    if (launch ? std::cmp_not_equal(launch->size, gpus) : gpus > most_local_ranks) {
      throw InputError("{} has {}; start as many ranks, with mpirun, srun or torchrun",
                       arguments.operand, counted(gpus, "GPU"));
    }
    const std::string text =
        run_on_hosts(arguments, problem_from(arguments, fabric), launch.has_value());
    if (!reports) return;
    record = read_run_record(Json::parse(text));
  }
  const Problem problem = at_place(arguments.operand, [&] { return problem_of(record, fabric); });
  conclude(arguments, outputs, problem, predict_run(problem, record, profile),
           inputs_of(saved ? arguments.one("report") : "run", record.backend, record.device,
                     record.type));
}

}  // namespace

Command validate_command() {
  std::vector<Flag> flags{
      {"emulate", 0, "", "build the fabric on this machine, from shaped network namespaces"},
      {"scale", 0, "FACTOR",
       "multiplies every emulated bandwidth (default: what this machine can carry)"},
      {"report", 0, "FILE", "take the measurements from a saved report of `collsim run`"},
      {"profile", 0, "PROFILE", "predict with this, instead of a profile fitted to probes"},
      {"max-error", 0, "LIMIT", "exit with 1 if any error is beyond this, such as 0.15 or 15%"}};
  for (Flag& flag : flags_of_the_job()) flags.push_back(std::move(flag));
  return {"validate",
          "FABRIC",
          "Run algorithms for real, and hold the predictions against the measurements",
          {"collsim validate star:4 --emulate --sizes 4MiB -a ring -a direct",
           "collsim validate star:2 --sizes 1MiB -a ring --json -"},
          problem_flags(flags),
          run};
}

}  // namespace collsim::cli
