#include "validation/runner/run_rank.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "base/os/interruption.hpp"
#include "base/text.hpp"
#include "validation/runner/agreement.hpp"
#include "validation/runner/buffers.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/probes.hpp"

namespace collsim::real {
namespace {

int count_hosts(Team& team) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::vector<std::string> names = team.share(name.data());
  return static_cast<int>(std::set(names.begin(), names.end()).size());
}

std::string describe_devices(const Member& member) {
  std::vector<std::string> gpus =
      member.team.share(member.rank.valid() ? member.device.identity() : "");
  std::erase(gpus, "");
  const bool shared = std::set(gpus.begin(), gpus.end()).size() < gpus.size();
  return member.device.name() + (shared ? ", which ranks share" : "");
}

std::uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

JobResult run_points(const Job& job, Team& team, const Equipment& equipment) {
  team.pulse().begin(fmt::format("the start of the {} device and the {} back end",
                                 job.settings.device, job.settings.backend));
  const std::unique_ptr<Device> device = equipment.device(team.launch().local_rank);
  const Member member{team, *device, job.group,
                      job.group.local(GlobalRank(team.rank())).value_or(Rank())};
  const std::unique_ptr<Backend> backend = equipment.backend(member);
  JobResult result{backend->description(), describe_devices(member), count_hosts(team)};
  const auto advance = [&] {
    if (!equipment.progress || team.rank() != 0) return;
    equipment.progress(static_cast<int>(result.probes.size() + result.points.size()),
                       static_cast<int>(job.probes.size() + job.points.size()));
  };

  JobSettings for_probes = job.settings;
  for_probes.repeats = {};
  for (const Probe& probe : job.probes) {
    advance();
    result.probes.push_back(measure(probe.point, false, for_probes, member, *backend));
  }
  if (job.probing) result.rates = measure_rates(member, job.settings.reduction);
  for (const Point& point : job.points) {
    advance();
    const Measurement& measured =
        result.points.emplace_back(measure(point, true, job.settings, member, *backend));
    if (equipment.measured) equipment.measured(result);
    if (team.rank() == 0)
      os::keep_finished(fmt::format("{}: {:.6g} us{}", point.label(),
                                    microseconds(measured.median()),
                                    measured.wrong > 0 ? ", with wrong values" : ""));
  }
  team.pulse().begin("the end");
  result.peak_resident_bytes = largest_of(team, peak_resident_bytes());
  return result;
}

}  // namespace

JobResult run_rank(const Job& job, const Meeting& meeting, const Equipment& equipment) {
  Team team(meeting, job.settings.timeout, equipment.failed);
  require_agreement(job, team);
  try {
    JobResult result = run_points(job, team, equipment);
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
  if (job.settings.device != "cpu") return;  // a GPU refuses at once, where Linux would kill later
  const double memory =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const int members = std::min(local_ranks, job.shape.ranks);
  for (const Point& point : job.points) {
    double total = 0;
    for (Rank rank(0); rank.value < job.shape.ranks; ++rank.value) {
      total += static_cast<double>(RankBuffers::bytes_needed(point.routine->schedule, point.binding,
                                                             rank, job.settings.reduction.type));
    }
    const double needed = total / job.shape.ranks * members;
    if (needed < memory * 0.9) continue;
    throw InputError(
        "{} needs {:.1f} GiB of buffers for {} on this host, which has {:.1f} GiB; use a smaller "
        "size",
        point.label(), needed / 0x1p30, counted(members, "rank"), memory / 0x1p30);
  }
}

}  // namespace collsim::real
