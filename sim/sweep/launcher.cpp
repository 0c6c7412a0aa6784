#include "sim/sweep/launcher.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "base/os/launcher.hpp"
#include "base/units.hpp"

namespace collsim {
namespace {

constexpr int most_processes = 1 << 15;

Launch among_ranks() {
  // A training job's container has RANK in every shell, where it would silence a lone sweep.
  const std::optional<os::Launch> launch = os::find_launch([](const std::string& name) {
    return name == "RANK" ? std::nullopt : os::environment_variable(name);
  });
  if (!launch) return {};
  const int count = std::min(launch->size, most_processes);
  return {launch->rank % count, count, std::max(launch->local_size, 1), launch->rank == 0};
}

int array_number(const std::string& name, int least) {
  const std::optional<std::string> text = os::environment_variable(name);
  return text ? parse_integer(*text, least, 1 << 30) : least;
}

}  // namespace

int Launch::cores() const {
  const auto all = static_cast<int>(std::thread::hardware_concurrency());
  return on_this_host == 1 ? usable_cores() : std::clamp(all / on_this_host, 1, usable_cores());
}

Launch find_launch() {
  Launch launch;
  try {
    launch = among_ranks();
    const int tasks = std::min(array_number("SLURM_ARRAY_TASK_COUNT", 1), most_processes);
    const int task =
        array_number("SLURM_ARRAY_TASK_ID", 0) / array_number("SLURM_ARRAY_TASK_STEP", 1);
    launch.index += task % tasks * launch.count;
    launch.count *= tasks;
    return launch;
  } catch (const InputError&) {
    return launch;  // variables that make no sense steer nothing
  }
}

}  // namespace collsim
