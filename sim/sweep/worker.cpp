#include "sim/sweep/worker.hpp"

#include <algorithm>
#include <thread>

#include "base/error.hpp"
#include "base/os/isolation.hpp"
#include "base/os/launcher.hpp"
#include "base/units.hpp"

namespace collsim {
namespace {

constexpr int max_workers = 1 << 15;

SweepWorker worker_from_launcher() {
  // A training job's container sets RANK in every shell. Ignore it, or a lone sweep would print
  // nothing.
  const std::optional<os::Launch> launch = os::find_launch([](const std::string& name) {
    return name == "RANK" ? std::nullopt : os::environment_variable(name);
  });
  if (!launch) return {};
  const int count = std::min(launch->size, max_workers);
  return {launch->rank % count, count, std::max(launch->local_size, 1), launch->rank == 0};
}

int integer_variable(const std::string& name, int minimum) {
  const std::optional<std::string> text = os::environment_variable(name);
  return text ? parse_integer(*text, minimum, 1 << 30) : minimum;
}

}  // namespace

int SweepWorker::cores() const {
  const auto all = static_cast<int>(std::thread::hardware_concurrency());
  return workers_on_host == 1 ? usable_cores()
                              : std::clamp(all / workers_on_host, 1, usable_cores());
}

SweepWorker this_sweep_worker() {
  SweepWorker worker;
  try {
    worker = worker_from_launcher();
    const int tasks = std::min(integer_variable("SLURM_ARRAY_TASK_COUNT", 1), max_workers);
    const int task =
        integer_variable("SLURM_ARRAY_TASK_ID", 0) / integer_variable("SLURM_ARRAY_TASK_STEP", 1);
    worker.index += task % tasks * worker.count;
    worker.count *= tasks;
    return worker;
  } catch (const InputError&) {
    return worker;  // malformed variables are ignored
  }
}

}  // namespace collsim
