#include "validation/runner/run_rank.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "base/os/interruption.hpp"
#include "base/text.hpp"
#include "validation/runner/agreement.hpp"
#include "validation/runner/buffers.hpp"
#include "validation/runner/host_probes.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/probes.hpp"

namespace collsim::real {
namespace {

int count_hosts(Team& team) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::vector<std::string> names = team.allgather(name.data());
  return static_cast<int>(std::set(names.begin(), names.end()).size());
}

std::string describe_devices(const RankContext& context) {
  std::vector<std::string> gpus =
      context.team.allgather(context.rank.valid() ? context.device.identity() : "");
  std::erase(gpus, "");
  const bool shared = std::set(gpus.begin(), gpus.end()).size() < gpus.size();
  return context.device.name() + (shared ? ", which ranks share" : "");
}

std::uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

JobResult run_points(const Job& job, Team& team, const RankHooks& hooks) {
  team.heartbeat().begin_activity(fmt::format("the start of the {} device and the {} back end",
                                              job.settings.device, job.settings.backend));
  const std::unique_ptr<Device> device = hooks.device(team.launch().local_rank);
  const RankContext context{team, *device, job.group,
                            job.group.local(GlobalRank(team.rank())).value_or(Rank())};
  const std::unique_ptr<Backend> backend = hooks.backend(context);
  JobResult result{backend->description(), describe_devices(context), count_hosts(team)};
  const auto report_progress = [&] {
    if (!hooks.progress || team.rank() != 0) return;
    hooks.progress(static_cast<int>(result.probes.size() + result.points.size()),
                   static_cast<int>(job.probes.size() + job.points.size()));
  };

  JobSettings for_probes = job.settings;
  for_probes.repeats = {};
  for (const Probe& probe : job.probes) {
    report_progress();
    result.probes.push_back(measure(probe.point, false, for_probes, context, *backend));
  }
  if (job.probing)
    result.rates = measure_rates(context, backend->memory_access(), job.settings.reduction);
  HostProber host_prober(job, context, *backend);
  host_prober.before_points(result.host_probes);
  for (const Point& point : job.points) {
    report_progress();
    const Measurement& measured =
        result.points.emplace_back(measure(point, true, job.settings, context, *backend));
    if (hooks.measured) hooks.measured(result);
    if (team.rank() == 0)
      os::add_partial_result(fmt::format("{}: {:.6g} us{}", point.label(),
                                         microseconds(measured.median()),
                                         measured.wrong > 0 ? ", with wrong values" : ""));
    host_prober.after_point(result.points.size() - 1, result.host_probes);
  }
  team.heartbeat().begin_activity("the end");
  result.peak_resident_bytes = max_over_ranks(team, peak_resident_bytes());
  return result;
}

}  // namespace

JobResult run_rank(const Job& job, const Rendezvous& rendezvous, const RankHooks& hooks) {
  Team team(rendezvous, job.settings.timeout, hooks.failed);
  require_agreement(job, team);
  try {
    JobResult result = run_points(job, team, hooks);
    team.leave();
    return result;
  } catch (const InputError& error) {
    team.fail(error);
    throw;
  } catch (const std::exception& error) {
    throw RunError("{}", team.fail(error));
  }
}

void require_memory(const Job& job, int local_ranks) {
  // A GPU's allocation fails at once, but Linux overcommits and kills the process later.
  if (job.settings.device != "cpu") return;
  const double memory =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const int members = std::min(local_ranks, job.shape.ranks);
  for (const Point& point : job.points) {
    double total = 0;
    for (Rank rank(0); rank.value < job.shape.ranks; ++rank.value) {
      total += static_cast<double>(RankBuffers::bytes_needed(point.routine->schedule, point.binding,
                                                             rank, job.settings.reduction.type));
    }
    // A probe of the host has an input, an output and scratch.
    const Bytes probe =
        host_probe_size(job.shape, point.binding.block_elements, job.settings.reduction.type);
    const double for_probes = job.probing ? 3 * static_cast<double>(probe.count) : 0;
    const double needed = std::max(total / job.shape.ranks, for_probes) * members;
    if (needed < memory * 0.9) continue;
    throw InputError(
        "{} needs {:.1f} GiB of buffers for {} on this host, which has {:.1f} GiB; use a smaller "
        "size",
        point.label(), needed / 0x1p30, counted(members, "rank"), memory / 0x1p30);
  }
}

}  // namespace collsim::real
