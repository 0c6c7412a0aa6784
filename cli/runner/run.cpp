#include "cli/runner/run.hpp"

#include <algorithm>

#include "cli/common_flags.hpp"
#include "cli/fabric_flags.hpp"
#include "cli/group_flags.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/run_flags.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/text.hpp"
#include "validation/backends/factory.hpp"
#include "validation/runner/planning.hpp"
#include "validation/runner/probes.hpp"
#include "validation/runner/run_rank.hpp"
#include "validation/runner/run_report.hpp"
#include "validation/team/local_ranks.hpp"

namespace collsim::cli {

using namespace real;

namespace {

Launch launch_from(const Arguments& arguments) {
  if (!arguments.has("local")) {
    if (const std::optional<Launch> launch = find_launch()) return *launch;
    throw InputError(
        "no ranks were started; give --local N, or run under mpirun, srun or torchrun");
  }
  for (const char* flag : {"rendezvous", "listen"}) {
    if (arguments.has(flag))
      throw InputError("--{} is for ranks that a launcher starts; leave it out with --local", flag);
  }
  return {.size = arguments.read("local", integer_from(1, most_local_ranks)), .one_host = true};
}

/// Libraries print to standard output, where they would spoil a report.
class OutputDiverted {
 public:
  OutputDiverted() : saved_(dup(STDOUT_FILENO)) { dup2(STDERR_FILENO, STDOUT_FILENO); }
  OutputDiverted(const OutputDiverted&) = delete;
  OutputDiverted& operator=(const OutputDiverted&) = delete;
  ~OutputDiverted() {
    static_cast<void>(std::fflush(stdout));
    dup2(saved_.get(), STDOUT_FILENO);
  }

 private:
  Descriptor saved_;
};

/// The report on rank 0, and on the others only if a result is wrong.
std::string take_part(const Job& job, const std::string& fabric_name, const Meeting& meeting) {
  const OutputDiverted diverted;
  std::optional<ProgressBar> bar;
  const Equipment equipment{
      [&](int local_rank) { return make_device(job.settings.device, local_rank); },
      [&](const Member& member) { return make_backend(job.settings.backend, member); },
      [&](int done, int total) { (bar ? *bar : bar.emplace("")).show(done, total, "measured"); }};
  const JobResult result = run_rank(job, meeting, equipment);
  const bool wrong = std::ranges::any_of(
      result.points, [](const real::Measurement& one) { return one.wrong > 0; });
  return meeting.launch.rank == 0 || wrong
             ? report::text_of(run_report(fabric_name, meeting.launch.size, job, result))
             : "";
}

Job job_from(const Arguments& arguments, const JobSettings& settings,
             const std::string& fabric_name, const Launch& launch) {
  const FabricOptions options = fabric_options_from(arguments);
  // Under mpirun, its rank 0 will speak.
  const bool speaks = launch.rank == 0 && (!arguments.has("local") || settings.backend != "mpi");
  const Fabric fabric = at_place("--fabric", [&] {
    return speaks ? load_aloud(fabric_name, options) : load_fabric(fabric_name, options);
  });
  if (std::cmp_not_equal(fabric.gpus().size(), launch.size)) {
    throw InputError(
        "--fabric: {} has {}, but the job has {}; start one for each GPU, and choose among them "
        "with --ranks",
        fabric_name, counted(fabric.gpus().size(), "GPU"), counted(launch.size, "rank"));
  }
  const Problem problem = problem_on(fabric, fabric_name, arguments);
  Job job = plan_job(problem, arguments.values.at("algorithm"), sizes_from(arguments), settings);
  if (arguments.has("probe")) plan_probes(problem, job);
  require_memory(job, launch.one_host ? launch.size : 1);
  return job;
}

}  // namespace

void run_for_real(const Arguments& arguments) {
  const JobSettings settings = settings_from(arguments);
  require_built_in(settings.backend);
  require_built_in(settings.device);
  const Launch launch = launch_from(arguments);
  const std::string fabric_name =
      arguments.has("fabric") ? arguments.one("fabric") : fmt::format("star:{}", launch.size);
  std::vector<std::string> inputs = algorithm_files(arguments);
  inputs.push_back(fabric_name);
  const Outputs outputs = outputs_of_rank(arguments, launch.rank, inputs);
  const Job job = job_from(arguments, settings, fabric_name, launch);

  std::string text;
  if (!arguments.has("local")) {
    const auto given = [&](const std::string& flag) {
      return arguments.has(flag) ? std::optional(arguments.one(flag)) : std::nullopt;
    };
    text = take_part(job, fabric_name, plan_meeting(launch, given("rendezvous"), given("listen")));
  } else if (settings.backend == "mpi") {
    text = run_under_mpirun(arguments, launch.size);
  } else {
    text = run_local_ranks(
        open_meeting(launch.size, Address::loopback()), settings.timeout,
        [&](const Meeting& meeting) { return take_part(job, fabric_name, meeting); });
  }
  if (text.empty()) return;
  const Json report = Json::parse(text);
  if (launch.rank == 0) outputs.emit(run_table(report), [&] { return text; });
  require_right_results(report);
}

}  // namespace collsim::cli
