#include "cli/commands/validation_sources.hpp"

#include <sys/wait.h>

#include "algorithms/selection.hpp"
#include "base/io/json_writer.hpp"
#include "base/io/text_file.hpp"
#include "base/os/interruption.hpp"
#include "base/os/process.hpp"
#include "base/text.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/installation.hpp"
#include "cli/progress.hpp"
#include "topologies/fabric_json.hpp"
#include "validation/emulation/emulate.hpp"

namespace collsim::cli {

using namespace real;

namespace {

/// The predictions are still to come, and may fail or be interrupted.
RunRecord kept_until_written(const std::string& report, const std::string& partial_file) {
  RunRecord record = read_run_record(Json::parse(report));
  for (const RunRecord::Result& result : record.results) {
    const Observation& one = result.observation;
    os::keep_finished(fmt::format("{} at {}: {:.6g} us", one.algorithm, to_string(one.size),
                                  microseconds(one.measured)));
  }
  try {
    if (!partial_file.empty()) OutputFile(partial_file, {}).write(report);
  } catch (const std::runtime_error& error) {
    note(error.what());
  }
  return record;
}

}  // namespace

std::vector<Flag> validated_job_flags() {
  return job_flags("4MiB,16MiB");
}

Validation run_emulated(const Arguments& arguments, const Problem& problem) {
  EmulationRequest request{arguments.values.at("algorithm"), arguments.read("sizes", parse_sizes),
                           settings_from(arguments),
                           arguments.read_if("scale", number_from(1e-9, 1))};
  const auto refuse_if = [](bool wrong, std::string_view flag) {
    if (!wrong) return;
    throw InputError(
        "--{} cannot be given with --emulate, which runs over TCP on this host and fits nothing",
        flag);
  };
  refuse_if(request.settings.backend != "tcp", "backend");
  refuse_if(request.settings.device != "cpu", "device");
  for (const char* flag : {"rendezvous", "listen", "profile", "partial"})
    refuse_if(arguments.has(flag), flag);
  request.settings.repeats.batch = request.settings.repeats.batch.value_or(1);
  std::optional<ProgressBar> bar;
  request.announce = [&](Seconds time) {
    if (time > Seconds(10)) note(fmt::format("the run will take about {:.0f}s", time.count()));
    bar.emplace("building the network");
  };
  request.progress = [&](int done, int total) {
    if (bar) bar->show(done, total, "measured");
  };
  return emulate(problem, request);
}

RunRecord read_saved_run(const Arguments& arguments) {
  for (const char* flag : {"emulate", "ranks", "relay", "sizes", "algorithm", "warmup",
                           "iterations", "batch", "rendezvous", "listen", "partial"}) {
    if (arguments.typed.contains(flag))
      throw InputError("--{} cannot be given with --report, which says what was run", flag);
  }
  const std::string& path = arguments.one("report");
  const Json report = at_place(path, [&] { return parse_document(read_text_file(path)); });
  RunRecord record = at_place(path, [&] { return read_run_record(report); });

  const auto require_same = [&](const std::string& flag, const std::string& asked,
                                const std::string& found) {
    if (arguments.typed.contains(flag) && asked != found)
      throw InputError("--{} is {}, but the report is of {}; leave it out", flag, asked, found);
  };
  const JobSettings settings = settings_from(arguments);
  require_same("collective", to_string(arguments.read("collective", parse_collective)),
               to_string(record.collective));
  require_same("root", arguments.one("root"), std::to_string(record.root.value));
  require_same("backend", settings.backend, record.backend);
  require_same("device", settings.device, record.device);
  require_same("type", to_string(settings.reduction.type), to_string(record.type));
  require_same("op", to_string(settings.reduction.op),
               at_place(path, [&] { return optional_text(report.at("inputs"), "op", "sum"); }));
  return record;
}

std::optional<RunRecord> run_on_hosts(const Arguments& arguments, const Problem& problem,
                                      const std::optional<os::Launch>& launch) {
  const std::size_t gpus = problem.fabric().gpus().size();
  if (launch ? std::cmp_not_equal(launch->size, gpus) : gpus > most_local_ranks) {
    throw InputError("{} has {}; start as many ranks, with mpirun, srun or torchrun",
                     arguments.operand, counted(gpus, "GPU"));
  }
  Json fabric = fabric_to_json(problem.fabric());
  fabric.erase("assumptions");  // they have been said
  const os::Descriptor fabric_file = os::memory_file(report::text_of(fabric));
  std::vector<std::string> words{runner_path(), "--fabric", os::path_of(fabric_file),
                                 "--probe",     "--json",   "-"};
  if (!launch) words.insert(words.end(), {"--local", std::to_string(gpus)});
  if (is_rooted(problem.collective()) && !arguments.has("batch"))
    words.insert(words.end(), {"--batch", "1"});
  // Edits may have renumbered the GPUs, so the group is not passed on as it was typed.
  words.insert(words.end(),
               {"--collective", to_string(problem.collective()), "--ranks",
                rank_list(problem.group()), "--root", std::to_string(problem.root().value)});
  if (problem.group().outsiders_relay()) words.emplace_back("--relay");
  const std::string partial_file = launch && launch->rank != 0 ? "" : partial_file_from(arguments);
  Arguments passed = arguments;
  if (!partial_file.empty()) passed.values["partial"] = {partial_file};
  for (std::string& word : words_of(passed, validated_job_flags()))
    words.push_back(std::move(word));
  const os::ProgramResult result = os::run_and_capture({.words = words, .ending = SIGTERM});
  os::finished_are_saved_in(partial_file);
  // A run that fails still reports what it has measured.
  if (Json::accept(result.output)) return kept_until_written(result.output, partial_file);
  if (WIFEXITED(result.status) && WEXITSTATUS(result.status) == 2)
    throw InputError("nothing was run");
  if (result.status != 0) throw RunError("collsim-run {}", os::describe_ending(result.status));
  if (launch && launch->rank != 0) return std::nullopt;
  throw RunError("collsim-run gave no report");
}

}  // namespace collsim::cli
