#include "cli/runner/run.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/os/interruption.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/group_flags.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "topologies/load_fabric.hpp"
#include "validation/backends/factory.hpp"
#include "validation/runner/local_job.hpp"
#include "validation/runner/partial_report.hpp"
#include "validation/runner/planning.hpp"
#include "validation/runner/probes.hpp"
#include "validation/runner/run_rank.hpp"
#include "validation/runner/run_report.hpp"

namespace collsim::cli {

using namespace real;

namespace {

os::Launch launch_from(const Arguments& arguments) {
  if (!arguments.has("local")) {
    if (const std::optional<os::Launch> launch = os::find_launch()) return *launch;
    throw InputError(
        "no ranks were started; give --local N, or run under mpirun, srun or torchrun");
  }
  for (const char* flag : {"rendezvous", "listen"}) {
    if (arguments.has(flag))
      throw InputError("--{} is for ranks that a launcher starts; leave it out with --local", flag);
  }
  return {.size = arguments.read("local", integer_from(1, most_local_ranks)), .one_host = true};
}

/// Redirects standard output to standard error, so that libraries cannot spoil a printed report.
class StdoutRedirect {
 public:
  StdoutRedirect() : saved_(dup(STDOUT_FILENO)) { dup2(STDERR_FILENO, STDOUT_FILENO); }
  StdoutRedirect(const StdoutRedirect&) = delete;
  StdoutRedirect& operator=(const StdoutRedirect&) = delete;
  ~StdoutRedirect() {
    static_cast<void>(std::fflush(stdout));
    dup2(saved_.get(), STDOUT_FILENO);
  }

 private:
  os::Descriptor saved_;
};

JobResult run_with_backend(const Job& job, const Rendezvous& rendezvous, RankHooks hooks) {
  std::optional<ProgressBar> bar;
  hooks.device = [&](int local_rank) { return make_device(job.settings.device, local_rank); };
  hooks.backend = [&](const RankContext& context) {
    return make_backend(job.settings.backend, context);
  };
  hooks.progress = [&](int done, int total) {
    (bar ? *bar : bar.emplace("")).show(done, total, "measured");
  };
  return run_rank(job, rendezvous, hooks);
}

void emit(const Outputs& outputs, const Json& report) {
  outputs.emit(run_table(report), [&] { return report; });
}

/// Runs one of the ranks that a launcher started. If the job fails, this process may be stuck in a
/// library or about to be killed, so the thread that learns of it calls `report_failure` at once.
Json run_as_rank(const Job& job, const std::string& fabric_name, const Rendezvous& rendezvous,
                 const std::string& partial_file,
                 const std::function<void(const Json&)>& report_failure) {
  std::optional<StdoutRedirect> redirect(std::in_place);
  const PartialReport partial(fabric_name, rendezvous.launch.size, job, partial_file);
  const auto failed = [&](const std::string& reason) {
    // Ctrl-C ends the ranks a moment apart, and that is no failure to report.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    try {
      const std::optional<Json> report = partial.read(reason);
      redirect.reset();
      if (report)
        report_failure(*report);
      else if (job.settings.backend == "mpi")  // which may never return to say so
        print_error(fmt::format("collsim: stopping, as {}\n", reason));
    } catch (const std::exception& error) {
      print_error(fmt::format("collsim: {}\n", error.what()));
    }
    if (!redirect) redirect.emplace();
  };
  RankHooks hooks{.failed = failed};
  if (rendezvous.launch.rank <= 1)
    hooks.measured = [&](const JobResult& result) { partial.add_last(result); };
  try {
    return run_report(fabric_name, rendezvous.launch.size, job,
                      run_with_backend(job, rendezvous, hooks));
  } catch (const RunError&) {
    // Each rank that ends makes mpirun kill the rest sooner, and rank 1 may still be reporting.
    if (rendezvous.launch.rank > 1) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    throw;
  }
}

Job job_from(const Arguments& arguments, const JobSettings& settings,
             const std::string& fabric_name, const os::Launch& launch) {
  const FabricOptions options = fabric_options_from(arguments);
  // One process prints the notes. If this process is to start mpirun, that is mpirun's rank 0.
  const bool prints_notes =
      launch.rank == 0 && (!arguments.has("local") || settings.backend != "mpi");
  const Fabric fabric = at_place("--fabric", [&] {
    return prints_notes ? load_fabric_and_print_assumptions(fabric_name, options)
                        : load_fabric(fabric_name, options);
  });
  if (std::cmp_not_equal(fabric.gpus().size(), launch.size)) {
    throw InputError(
        "--fabric: {} has {}, but the job has {}; start one for each GPU, and choose among them "
        "with --ranks",
        fabric_name, counted(fabric.gpus().size(), "GPU"), counted(launch.size, "rank"));
  }
  const Problem problem = problem_from_group_flags(fabric, fabric_name, arguments);
  if (const auto note = problem.relay_note(); note && prints_notes) print_assumption(*note);
  Job job = plan_job(problem, arguments.values.at("algorithm"),
                     sizes_from(with_matrix_size(arguments, problem)), settings);
  if (arguments.has("probe")) plan_probes(problem, job);
  require_memory(job, launch.one_host ? launch.size : 1);
  return job;
}

}  // namespace

void run_for_real(const Arguments& arguments) {
  const JobSettings settings = job_settings_from(arguments);
  require_built_in(settings.backend);
  require_built_in(settings.device);
  const os::Launch launch = launch_from(arguments);
  const std::string fabric_name =
      arguments.has("fabric") ? arguments.value("fabric") : fmt::format("star:{}", launch.size);
  std::vector<std::string> inputs = algorithm_files(arguments);
  inputs.push_back(fabric_name);
  const Outputs outputs = outputs_of_rank(arguments, launch.rank, inputs);
  const std::string partial_file = launch.rank == 0 ? partial_file_from(arguments) : "";
  const Job job = job_from(arguments, settings, fabric_name, launch);

  Json report;
  if (!arguments.has("local")) {
    const auto given = [&](const std::string& flag) {
      return arguments.has(flag) ? std::optional(arguments.value(flag)) : std::nullopt;
    };
    const Rendezvous rendezvous = plan_rendezvous(launch, given("rendezvous"), given("listen"));
    os::set_partial_results_file(partial_file);
    report = run_as_rank(job, fabric_name, rendezvous, partial_file, [&](const Json& partial) {
      // The command that reads this report may be killed before it has saved it.
      if (arguments.has("json") && arguments.value("json") == "-") os::set_partial_results_file("");
      emit(launch.rank == 0 ? outputs : outputs_in_place_of_rank_0(arguments, inputs), partial);
    });
  } else if (settings.backend == "mpi") {
    report = run_under_mpirun(arguments, launch.size, partial_file);
  } else {
    const auto as_local_rank = [&](const Rendezvous& rendezvous, const RankHooks& hooks) {
      const StdoutRedirect redirect;
      return run_with_backend(job, rendezvous, hooks);
    };
    os::set_partial_results_file(partial_file);
    report = run_local_job(fabric_name, job, open_rendezvous(launch.size, Address::loopback()),
                           as_local_rank, partial_file);
  }
  if (launch.rank == 0) emit(outputs, report);
  require_right_results(report);
}

}  // namespace collsim::cli
