#include "base/os/launcher.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/units.hpp"

namespace collsim::os {
namespace {

/// The names of one launcher's variables.
struct Launcher {
  std::string rank;
  std::string size;
  std::string local_rank;
  std::string local_size;
  std::vector<std::string> job_name;
  std::string job_secret{};
};

// The innermost launcher comes first: torchrun and mpirun are often started by Slurm.
std::vector<Launcher> launchers(const Environment& environment) {
  return {{"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", {"TORCHELASTIC_RUN_ID"}},
          {"OMPI_COMM_WORLD_RANK",
           "OMPI_COMM_WORLD_SIZE",
           "OMPI_COMM_WORLD_LOCAL_RANK",
           "OMPI_COMM_WORLD_LOCAL_SIZE",
           {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"},
           "OMPI_MCA_orte_precondition_transports"},
          {"PMI_RANK",
           "PMI_SIZE",
           "MPI_LOCALRANKID",
           "MPI_LOCALNRANKS",
           {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
          {"SLURM_PROCID",
           environment("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS",
           "SLURM_LOCALID",
           "",
           {"SLURM_JOB_ID", "SLURM_STEP_ID"}}};
}

/// Returns the number that `text` starts with, or 0. Slurm writes task counts as "4(x2),3".
int leading_number(const std::optional<std::string>& text) {
  int number = 0;
  if (text) std::from_chars(text->data(), text->data() + text->size(), number);
  return number;
}

Launch read_launch(const Launcher& names, const Environment& environment) {
  const auto number = [&](const std::string& name, int least, int most, int fallback) {
    const std::optional<std::string> text = environment(name);
    return text ? at_place(name, [&] { return parse_integer(*text, least, most); }) : fallback;
  };
  Launch launch;
  launch.size = number(names.size, 1, limits::ranks.most, 1);
  launch.rank = number(names.rank, 0, launch.size - 1, 0);
  const bool slurm = names.rank == "SLURM_PROCID";
  const int fallback = names.rank == "PMI_RANK"
                           ? number("SLURM_LOCALID", 0, limits::ranks.most, launch.rank)
                           : launch.rank;
  launch.local_rank = number(names.local_rank, 0, limits::ranks.most, fallback);
  launch.local_size = slurm ? leading_number(environment("SLURM_STEP_TASKS_PER_NODE"))
                            : number(names.local_size, 1, limits::ranks.most, 0);
  launch.one_host =
      launch.size == 1 || launch.local_size == launch.size ||
      (slurm &&
       environment("SLURM_STEP_NUM_NODES").value_or(environment("SLURM_NNODES").value_or("")) ==
           "1");
  for (const std::string& name : names.job_name) {
    if (const std::optional<std::string> part = environment(name)) launch.job_name += *part + ".";
  }
  launch.job_secret = environment(names.job_secret).value_or("");
  return launch;
}

/// Decides which rank to trust when RANK was not set by torchrun and another launcher has started
/// several processes. RANK may be left over from a training job's container or a batch script, or a
/// script may have set it for each rank.
Launch resolve_rank_conflict(const Launcher& manual, const Launcher& other,
                             const Environment& environment) {
  Launch launch = read_launch(other, environment);
  // Slurm often starts a script that starts the ranks, whereas mpirun starts the ranks directly.
  const bool mpirun = environment(other.local_size).has_value();
  if (mpirun) return launch;
  if (environment(manual.size) != environment(other.size)) return read_launch(manual, environment);
  // Either RANK is a copy of Slurm's rank, or one of the two is a 0 inherited from the job's first
  // shell.
  if (const Launch own = read_launch(manual, environment); launch.rank == 0 && own.rank > 0) {
    launch.rank = own.rank;
    launch.local_rank = own.local_rank;
  }
  return launch;
}

}  // namespace

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::optional<Launch> find_launch(const Environment& environment) {
  // A batch script has the variables of a Slurm job, but is one process.
  const bool batch_script = environment("ENVIRONMENT") == "BATCH" && !environment("SLURM_STEP_ID");
  std::vector<Launcher> found = launchers(environment);
  std::erase_if(found, [&](const Launcher& names) {
    return (batch_script && names.rank == "SLURM_PROCID") || !environment(names.rank) ||
           !environment(names.size);
  });
  if (found.empty()) {
    if (environment("RANK")) throw InputError("RANK is set but WORLD_SIZE is not; set both");
    return std::nullopt;
  }
  // A job of one rank sends nothing, so prefer any launcher that reports a larger job.
  const auto has_one_rank = [&](const Launcher& names) { return environment(names.size) == "1"; };
  if (!std::ranges::all_of(found, has_one_rank)) std::erase_if(found, has_one_rank);
  const bool ambiguous =
      found.size() > 1 && found.front().rank == "RANK" && !environment("TORCHELASTIC_RUN_ID");
  Launch launch = ambiguous ? resolve_rank_conflict(found[0], found[1], environment)
                            : read_launch(found.front(), environment);
  launch.stale_port = environment("RANK") && environment("WORLD_SIZE") &&
                      leading_number(environment("WORLD_SIZE")) != launch.size;
  return launch;
}

}  // namespace collsim::os
