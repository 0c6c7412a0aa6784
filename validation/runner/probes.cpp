#include "validation/runner/probes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "topologies/routing/routing.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/planning.hpp"

namespace collsim::real {
namespace {

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t mebibyte = kibibyte * kibibyte;

std::shared_ptr<const Routine> exchange_routine(int ranks, Rank first, Rank second) {
  Schedule schedule{{Collective::allreduce, ranks}};
  schedule.programs.resize(ranks);
  for (const auto& [from, to] : {std::pair(first, second), std::pair(second, first)}) {
    const ConnectionId connection = schedule.connections.add({from, to});
    schedule.programs[from].lanes.add(
        Lane({Step{.operand = {{Buffer::input}}, .send = connection}}));
    schedule.programs[to].lanes.add(
        Lane({Step{.receive = connection, .store = {{Buffer::output}}}}));
  }
  const std::string name = fmt::format("the probe of ranks {} and {}", first.value, second.value);
  return std::make_shared<const Routine>(Routine{name, name, std::move(schedule)});
}

/// Returns a key that is equal for paths whose links have the same classes and bandwidths.
std::string path_kind(const Fabric& fabric, const Path& path) {
  std::string kind;
  for (const LinkId link : path)
    kind += fmt::format("{} {},", fabric.link(link).link_class,
                        fabric.link(link).bandwidth.bits_per_second);
  return kind;
}

}  // namespace

Path path_between(const Problem& problem, Rank from, Rank to) {
  const Demand demand{problem.node(from), problem.node(to)};
  return Router(problem.fabric(), problem.barred()).route({&demand, 1}).front();
}

void plan_probes(const Problem& problem, Job& job) {
  constexpr int pairs_per_kind = 2;
  constexpr int max_pairs = 12;
  job.probing = true;
  const Fabric& fabric = problem.fabric();
  // Data may be able to flow only from the root, or only to it.
  const NodeSet from_root = reachable(fabric, problem.node(problem.root()), Direction::forward);
  const NodeSet to_root = reachable(fabric, problem.node(problem.root()), Direction::backward);
  std::map<std::string, int> kinds;
  int pairs = 0;
  for (const Rank other : problem.nodes().ids()) {
    if (other == problem.root() || !from_root[problem.node(other)] || !to_root[problem.node(other)])
      continue;
    if (++kinds[path_kind(fabric, path_between(problem, problem.root(), other))] > pairs_per_kind)
      continue;
    if (++pairs > max_pairs) return;
    const auto routine = exchange_routine(problem.ranks(), problem.root(), other);
    for (const std::uint64_t bytes :
         {std::uint64_t{64}, 16 * kibibyte, 256 * kibibyte, 2 * mebibyte, 16 * mebibyte})
      job.probes.push_back(
          {problem.root(), other, make_point(routine, {bytes}, automatic, job.settings)});
  }
}

DeviceRates measure_rates(const RankContext& context, MemoryAccess access, Reduction reduction) {
  // As in a collective, a message that has just come is combined with buffers that are not cached.
  // A GPU gets larger messages, and small ones would only time its launches.
  Device& device = context.device;
  const std::size_t piece = device.is_host() ? 512 * kibibyte : 4 * mebibyte;
  const std::size_t bytes = device.is_host() ? 16 * mebibyte : 64 * mebibyte;
  context.team.heartbeat().begin_activity("the probe of the device");
  const Memory zeros = device.allocate_pinned(piece);
  const Memory on_device = access.device_memory ? device.allocate(piece) : nullptr;
  const std::byte* message = on_device ? on_device.get() : zeros.get();
  const Memory input = device.allocate(bytes);
  const Memory output = device.allocate(bytes);
  std::memset(zeros.get(), 0, piece);
  if (on_device) device.copy(0, on_device.get(), zeros.get(), piece);
  const auto rate = [&](const std::function<void(std::size_t offset)>& work) {
    std::vector<std::uint64_t> nanoseconds;
    for (int pass = 0; pass < 9; ++pass) {
      context.team.barrier();
      const auto start = Clock::now();
      for (std::size_t offset = 0; offset < bytes && context.rank.valid(); offset += piece)
        work(offset);
      device.wait(0, context.team.heartbeat());
      nanoseconds.push_back(
          max_over_ranks(context.team, std::chrono::nanoseconds(Clock::now() - start).count()));
    }
    std::ranges::sort(nanoseconds);
    return gigabytes_per_second(static_cast<double>(bytes) /
                                static_cast<double>(nanoseconds[nanoseconds.size() / 2] + 1));
  };
  for (std::size_t offset = 0; offset < bytes; offset += piece)
    device.copy(0, input.get() + offset, message, piece);
  return {rate([&](std::size_t offset) {
            device.reduce(0, reduction, output.get() + offset, message, input.get() + offset,
                          piece / size_of(reduction.type));
          }),
          rate([&](std::size_t offset) {
            device.copy(0, output.get() + offset, input.get() + offset, piece);
          })};
}

}  // namespace collsim::real
