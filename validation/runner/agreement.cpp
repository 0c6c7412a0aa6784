#include "validation/runner/agreement.hpp"

#include <algorithm>
#include <boost/crc.hpp>

#include "algorithms/selection.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace collsim::real {
namespace {

/// A line for each fact: its name, a tab, and its value.
std::string facts_of(const Job& job) {
  std::string facts;
  const auto add = [&](std::string_view name, const auto& value) {
    facts += fmt::format("{}\t{}\n", name, value);
  };
  const auto optional = [](std::optional<int> number) {
    return number ? std::to_string(*number) : "none given";
  };
  const JobSettings& settings = job.settings;
  add("the version", version());
  add("the back end", settings.backend);
  add("the device", settings.device);
  add("the collective", to_string(job.shape.collective));
  add("the type", to_string(settings.reduction.type));
  add("the operation", to_string(settings.reduction.op));
  add("the group", rank_list(job.group));
  add("the root", job.shape.root.value);
  add("--warmup", optional(settings.repeats.warmup));
  add("--iterations", optional(settings.repeats.iterations));
  add("--batch", optional(settings.repeats.batch));
  add("--timeout", collsim::to_string(settings.timeout));
  add("the number of algorithms and sizes", job.points.size());
  for (std::size_t i = 0; i < job.points.size(); ++i) {
    const Point& point = job.points[i];
    const Routine& routine = *point.routine;
    // The same file may lie at different paths.
    const std::string name =
        routine.schedule.equal_chunks ? "a file" : routine.spec.substr(0, routine.spec.find(':'));
    add(fmt::format("the schedule of run {}", i + 1),
        fmt::format("{} ({})", lower(name), routine.census.fingerprint));
    add(fmt::format("the count of run {}", i + 1), point.binding.block_elements);
    add(fmt::format("the slices of run {}", i + 1), point.binding.slices);
  }
  add("--probe", job.probing ? job.probes.size() + 1 : 0);
  for (const Probe& probe : job.probes) add("a probe", probe.point.routine->census.fingerprint);
  return facts;
}

}  // namespace

void require_agreement(const Job& job, Team& team) {
  const std::string own = facts_of(job);
  boost::crc_32_type crc;
  crc.process_bytes(own.data(), own.size());
  const std::vector<std::string> sums = team.share(std::to_string(crc.checksum()));
  if (std::ranges::count(sums, sums.front()) == team.size()) return;

  const auto usual = static_cast<int>(
      std::ranges::max_element(
          sums, {}, [&](const std::string& sum) { return std::ranges::count(sums, sum); }) -
      sums.begin());
  const auto odd = static_cast<int>(
      std::ranges::find_if(sums, [&](const std::string& sum) { return sum != sums[usual]; }) -
      sums.begin());
  const std::vector<std::string> facts =
      team.share(team.rank() == usual || team.rank() == odd ? own : "");
  const std::vector<std::string> expected = split(facts[usual], '\n');
  const std::vector<std::string> found = split(facts[odd], '\n');
  const auto [wanted, given] = std::ranges::mismatch(expected, found);
  const auto value = [](const std::string& fact) { return split(fact, '\t').back(); };
  team.leave();
  if (wanted == expected.end() || given == found.end())
    throw RunError("ranks {} and {} disagree on what to run, before step 0", odd, usual);
  throw RunError("ranks disagree on {}, before step 0: rank {} has {}, but rank {} has {}",
                 split(*wanted, '\t').front(), odd, value(*given), usual, value(*wanted));
}

}  // namespace collsim::real
