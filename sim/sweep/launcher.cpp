#include "sim/sweep/launcher.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "sim/isolation.hpp"

namespace collsim {
namespace {

/// The number that the variable starts with: Slurm writes counts of tasks as "4(x2),3".
int number_in(const char* variable, int least) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): one thread
  const std::string_view text = value == nullptr ? "" : value;
  int number = least;
  std::from_chars(text.begin(), text.end(), number);
  return std::max(number, least);
}

Launch among_ranks() {
  struct Variables {
    const char* index;
    const char* count;
    const char* on_this_host;
  };
  // A batch script has SLURM_PROCID and SLURM_NTASKS too, but only srun sets the step's count.
  for (const Variables& names :
       {Variables{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        Variables{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
        Variables{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"}}) {
    const int count = std::min(number_in(names.count, 1), 1 << 15);
    const int index = number_in(names.index, 0) % count;
    if (count > 1) return {index, count, number_in(names.on_this_host, 1), index == 0};
  }
  return {};
}

}  // namespace

int Launch::cores() const {
  const auto all = static_cast<int>(std::thread::hardware_concurrency());
  return on_this_host == 1 ? usable_cores() : std::clamp(all / on_this_host, 1, usable_cores());
}

Launch find_launch() {
  Launch launch = among_ranks();
  const int tasks = std::min(number_in("SLURM_ARRAY_TASK_COUNT", 1), 1 << 15);
  const int task = number_in("SLURM_ARRAY_TASK_ID", 0) / number_in("SLURM_ARRAY_TASK_STEP", 1);
  launch.index += task % tasks * launch.count;
  launch.count *= tasks;
  return launch;
}

}  // namespace collsim
