// `collsim sweep`: simulates every combination in a study, and saves the results in a folder.
#include <fmt/format.h>

#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/io/json_writer.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/flags/parallel_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/flags/study_flags.hpp"
#include "cli/flags/workload_flags.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/tables/step_table.hpp"
#include "cli/tables/sweep_table.hpp"
#include "cli/tables/wrapping.hpp"
#include "sim/sweep/history.hpp"
#include "sim/sweep/report.hpp"
#include "sim/sweep/report_csv.hpp"
#include "sim/sweep/runner.hpp"
#include "sim/sweep/step_sweep.hpp"

namespace collsim::cli {
namespace {

namespace fs = std::filesystem;

/// Throws InputError if the folder holds a report in a later format, which must not be overwritten.
/// The report may be large, so only its "format" is kept while it is parsed.
void require_known_format(const fs::path& report) {
  std::error_code ignored;
  if (!fs::is_regular_file(report, ignored)) return;
  std::ifstream file(report);
  const Json heading = Json::parse(
      file,
      [](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
        return event != Json::parse_event_t::key || parsed == "format";
      },
      false);
  at_place(report.string(), [&] { check_format(heading); });
}

/// Returns what this process has worked out, in words.
std::string run_with_progress(const SweepPlan& plan, const fs::path& folder, int jobs,
                              const SweepWorker& worker) {
  std::optional<ProgressBar> bar;
  std::function<void(const SweepProgress&)> show;
  if (worker.prints_output) {
    show = [shown = &bar.emplace()](const SweepProgress& progress) {
      shown->show_time_left(progress.done, progress.total, progress.share);
    };
  }
  if (!plan.study.workloads.empty())
    return counted(run_step_sweep(plan, folder, jobs, show), "step");
  const SweepWork work = run_sweep(plan, folder, jobs, worker, show);
  return fmt::format("{}, from {} and {}", counted(work.points, "point"),
                     counted(work.bounds, "bound"), counted(work.builds, "schedule build"));
}

/// Says once each thing that the steps of a report had to assume.
void print_step_assumptions(const Json& report) {
  std::set<std::string> printed;
  for (const Json& row : report["results"]) {
    for (const std::string& sentence : row.value("assumptions", std::vector<std::string>())) {
      if (printed.insert(sentence).second) print_assumption(sentence);
    }
  }
}

void run_sweep_command(const Arguments& arguments) {
  const SweepWorker worker = this_sweep_worker();
  const int jobs = arguments.has("jobs") ? jobs_from(arguments) : worker.cores();
  SweepPlan plan = sweep_plan_from(arguments, worker.prints_output);
  plan.files.push_back(arguments.operand);
  const Outputs outputs(arguments, {"json"}, plan.files);
  if (arguments.value("out").empty())
    throw InputError("--out is missing; name a folder for the saved points and the reports");
  const fs::path folder = arguments.value("out");
  if (folder == "-") throw InputError("--out names a folder; `--json -` prints the report");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("--out: cannot make \"{}\": {}", folder.string(), error.message());
  const OutputFile json_file((folder / "report.json").string(), plan.files);
  const OutputFile csv_file((folder / "report.csv").string(), plan.files);
  if (outputs.includes(csv_file))
    throw InputError("--json: \"{}\" is where the sweep writes its CSV", arguments.value("json"));
  require_known_format(folder / "report.json");
  if (const std::string difference = record_in_history(plan, folder); !difference.empty())
    print_note(difference);

  print_error(
      fmt::format("collsim: worked out {}\n", run_with_progress(plan, folder, jobs, worker)));
  // Every process writes the same bytes, so it does not matter which is the last.
  const bool of_steps = !plan.study.workloads.empty();
  Json report = of_steps ? step_sweep_report(plan, folder) : sweep_report(plan, folder);
  const std::string text = report::text_of(report);
  const std::string csv = sweep_csv(report);
  const std::vector<ExtraFile> files{{&json_file, [&]() -> const std::string& { return text; }},
                                     {&csv_file, [&]() -> const std::string& { return csv; }}};
  const ReportLock lock(folder);
  if (const std::vector<std::string> kept = lock.back_up_reports(text, csv); !kept.empty())
    print_note("the earlier report is kept as " + listed(kept));
  // Only the process that prints may exit with a failure. If another did so first, mpirun would
  // kill the printing process.
  if (!worker.prints_output) return Outputs(arguments, {}, {}).emit("", {}, files);
  if (of_steps) print_step_assumptions(report);
  const std::size_t failed = report["failed"].size();
  outputs.emit((of_steps ? step_sweep_table(report) : sweep_table(report)) +
                   wrapped(fmt::format("{} in {} and report.csv",
                                       counted(report["results"].size(), "result"),
                                       (folder / "report.json").string())),
               [&] { return std::move(report); }, files);
  if (failed > 0)
    throw RunError("{} failed; the report gives the reasons", counted(failed, "point"));
}

}  // namespace

Command sweep_command() {
  std::vector<Flag> flags{
      Flag{"out", 'o', "DIR", "for the saved points, report.json and report.csv"}.as_required(),
      Flag{"fabric", 'f', "FABRIC", "a preset or a file"}.as_repeatable(),
      Flag{"vary", 0, "NAME=LIST", "the values that {NAME} takes"}.as_repeatable(),
      Flag{"edit", 'e', "EDITS", "one alternative: none, or edits joined by ;"}.as_repeatable(),
      collective_flag("allreduce by default").as_repeatable(),
      Flag{"algorithm", 'a', "SPEC", "all that apply by default"}.as_repeatable(),
      sizes_flag(std::nullopt),
      matrix_flag(),
      ranks_flag(),
      parallel_flag(),
      parallel_group_flag(),
      Flag{"workload", 'w', "WORKLOAD",
           "rank by the time of this training step; see `collsim step`"}
          .as_repeatable(),
      set_flag(),
      relay_flag(),
      no_shortcuts_flag(),
      {"root", 0, "RANK", "the root, as a position in the group"},
      Flag{"profile", 0, "PROFILE", "software costs, as in compare"}.with_choices(
          profile_flag().choices),
      {"jobs", 'j', "N", "simulations at once (default: one for each core)"}};
  // The study records the fabric flags itself, under fabric_options.
  for (Flag& flag : fabric_flags()) flags.push_back(std::move(flag));
  flags.push_back(json_flag());
  return {
      "sweep",
      "[STUDY]",
      "Simulate every combination of a study's lists; flags replace the file's values",
      {"collsim sweep --fabric h100:2,nics={n} --vary n=4,8 -a ring -s 1MiB..8MiB --out nics",
       "collsim sweep --fabric fat-tree --edit none --edit ecmp:1 -c alltoall -s 1MiB --out ecmp",
       "collsim sweep -f h100:8 -w examples/dense.json --parallel tp={tp},dp,pp=8 --vary tp=4,8 "
       "--out tp"},
      std::move(flags),
      run_sweep_command};
}

}  // namespace collsim::cli
