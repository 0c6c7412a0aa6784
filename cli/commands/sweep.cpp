#include <algorithm>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/io/json_writer.hpp"
#include "base/io/text_file.hpp"
#include "base/text.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/flags/simulation_flags.hpp"
#include "cli/progress.hpp"
#include "cli/recorded_inputs.hpp"
#include "cli/tables/sweep_table.hpp"
#include "sim/sweep/history.hpp"
#include "sim/sweep/report.hpp"
#include "sim/sweep/runner.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/selector.hpp"

namespace collsim::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> fabric_flag_names() {
  std::vector<std::string> names;
  for (const Flag& flag : fabric_flags()) names.push_back(flag.name);
  return names;
}

/// Replaces the study's values with those of the flags.
void apply_flags(Json& study, const Arguments& arguments) {
  const auto member = [&](const std::string& key) -> Json& {
    if (study.contains(key) && !study[key].is_object())
      throw InputError("\"{}\" must be an object", key);
    return study[key];
  };
  if (arguments.has("collective")) study["collectives"] = comma_lists(arguments, "collective");
  for (const std::string flag : {"fabric", "algorithm"}) {
    if (arguments.has(flag)) study[flag + "s"] = arguments.values.at(flag);
  }
  for (const std::string flag : {"sizes", "ranks", "root", "profile"}) {
    if (arguments.has(flag)) study[flag] = arguments.one(flag);
  }
  if (arguments.has("relay")) study["relay"] = true;
  for (const std::string& flag : fabric_flag_names()) {
    if (arguments.has(flag)) member("fabric_options")[flag] = arguments.one(flag);
  }
  if (arguments.has("edit")) study["edits"] = Json::array();
  for (const std::string& edits : arguments.values.at("edit"))
    study["edits"].push_back(split_unescaped(edits, ';'));
  std::set<std::string> varied;
  for (const std::string& text : arguments.values.at("vary")) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw InputError("--vary \"{}\" has no values; write NAME=VALUE,VALUE,...", text);
    const std::string name = text.substr(0, equals);
    if (!varied.insert(name).second)
      throw InputError("--vary {0} is given twice; write {0}=VALUE,VALUE,...", name);
    Json& values = member("vary")[name] = Json::array();
    for (const std::string& word : split(text.substr(equals + 1), ','))
      values.push_back(number_or_text(word));
  }
}

SweepPlan plan_from(const Arguments& arguments, bool speaks) {
  const std::string& file = arguments.operand;
  if (file.empty() && !arguments.has("fabric"))
    throw InputError("a STUDY file or --fabric is missing; see `collsim sweep --help`");
  std::set<std::string> said;
  const FabricLoader load = [&](const std::string& name, const FabricFlags& flags) {
    Arguments given;
    for (const auto& [flag, value] : flags) given.values[flag] = {value};
    Fabric fabric = load_fabric(name, fabric_options_from(given));
    for (const std::string& sentence : fabric.assumptions) {
      if (speaks && said.insert(sentence).second) assume(sentence);
    }
    return fabric;
  };
  return at_place(file.empty() ? "the study" : file, [&] {
    Json study = file.empty() ? Json::object() : parse_document(read_text_file(file));
    apply_flags(study, arguments);
    at_place("fabric_options", [&] {
      check_keys(study.value("fabric_options", Json::object()), fabric_flag_names());
    });
    return plan_sweep(read_study(study), fs::path(file).parent_path(), load);
  });
}

/// A later version's folder must not be written over. Its report may be long, so little is kept.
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
  if (heading.is_object()) at_place(report.string(), [&] { parse_document(heading.dump()); });
}

SweepWork run_with_progress(const SweepPlan& plan, const fs::path& folder, int jobs,
                            const Launch& launch) {
  if (!launch.speaks) return run_sweep(plan, folder, jobs, launch, {});
  ProgressBar bar;
  return run_sweep(plan, folder, jobs, launch, [&](const SweepProgress& progress) {
    bar.show_time_left(progress.done, progress.total, progress.share);
  });
}

void run_study(const Arguments& arguments) {
  const Launch launch = find_launch();
  const int jobs = arguments.has("jobs") ? jobs_from(arguments) : launch.cores();
  SweepPlan plan = plan_from(arguments, launch.speaks);
  plan.files.push_back(arguments.operand);
  const Outputs outputs(arguments, {"json"}, plan.files);
  if (arguments.one("out").empty())
    throw InputError("--out is missing; name a folder for the saved points and the reports");
  const fs::path folder = arguments.one("out");
  if (folder == "-") throw InputError("--out names a folder; `--json -` prints the report");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError("--out: cannot make \"{}\": {}", folder.string(), error.message());
  const OutputFile json_file((folder / "report.json").string(), plan.files);
  const OutputFile csv_file((folder / "report.csv").string(), plan.files);
  if (outputs.includes(csv_file))
    throw InputError("--json: \"{}\" is where the sweep writes its CSV", arguments.one("json"));
  require_known_format(folder / "report.json");
  if (const std::string news = enter_in_history(plan, folder); !news.empty()) note(news);

  const SweepWork work = run_with_progress(plan, folder, jobs, launch);
  tell(fmt::format("collsim: worked out {}, from {} and {}\n", counted(work.points, "point"),
                   counted(work.bounds, "bound"), counted(work.builds, "schedule build")));
  // Every process writes the same bytes, so it does not matter which is the last.
  const Json report = sweep_report(plan, folder);
  const std::string text = report::text_of(report);
  const std::string csv = sweep_csv(report);
  const std::vector<Product> files{{&json_file, [&]() -> const std::string& { return text; }},
                                   {&csv_file, [&]() -> const std::string& { return csv; }}};
  const ReportLock lock(folder);
  if (const std::vector<std::string> kept = lock.keep_earlier(text, csv); !kept.empty())
    note("the earlier report is kept as " + listed(kept));
  // Under mpirun, a rank that ended in failure sooner would have the one that speaks killed.
  if (!launch.speaks) return Outputs(arguments, {}, {}).emit("", {}, files);
  outputs.emit(
      fmt::format("{}{} in {} and report.csv\n", sweep_table(report),
                  counted(report["results"].size(), "result"), (folder / "report.json").string()),
      [&]() -> const std::string& { return text; }, files);
  if (!report["failed"].empty()) {
    throw RunError("{} failed; the report gives the reasons",
                   counted(report["failed"].size(), "point"));
  }
}

}  // namespace

Command sweep_command() {
  std::vector<Flag> flags{
      Flag{"out", 'o', "DIR", "for the saved points, report.json and report.csv"}.needed(),
      Flag{"fabric", 'f', "FABRIC", "a preset or a file"}.repeated(),
      Flag{"vary", 0, "NAME=LIST", "the values that {NAME} takes"}.repeated(),
      Flag{"edit", 'e', "EDITS", "one alternative: none, or edits joined by ;"}.repeated(),
      collective_flag("allreduce by default").repeated(),
      Flag{"algorithm", 'a', "SPEC", "all that apply by default"}.repeated(),
      sizes_flag(std::nullopt),
      ranks_flag(),
      relay_flag(),
      {"root", 0, "RANK", "the root, as a position in the group"},
      Flag{"profile", 0, "PROFILE", "software costs, as in compare"}.among(profile_flag().choices),
      {"jobs", 'j', "N", "simulations at once (default: one for each core)"}};
  // The study records these, under fabric_options.
  for (Flag& flag : fabric_flags()) flags.push_back(std::move(flag));
  flags.push_back(json_flag());
  return {
      "sweep",
      "[STUDY]",
      "Simulate every combination of a study's lists; flags replace the file's values",
      {"collsim sweep --fabric h100:2,nics={n} --vary n=4,8 -a ring -s 1MiB..8MiB --out nics",
       "collsim sweep --fabric fat-tree --edit none --edit ecmp:1 -c alltoall -s 1MiB --out ecmp"},
      std::move(flags),
      run_study};
}

}  // namespace collsim::cli
