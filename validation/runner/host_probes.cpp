#include "validation/runner/host_probes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "validation/runner/buffers.hpp"
#include "validation/runner/measure.hpp"
#include "validation/runner/planning.hpp"

namespace collsim::real {
namespace {

constexpr Bytes largest_host_probe{std::uint64_t{64} << 20U};
constexpr Seconds host_probe_duration{0.04};
constexpr Seconds time_between_host_probes{0.5};

/// Returns the rank that `rank` sends to. Ranks form pairs, and an odd number ends in a ring of
/// three.
Rank swap_partner(Rank rank, int ranks) {
  const int ring_start = ranks % 2 == 0 ? ranks : ranks - 3;
  if (rank.value >= ring_start) return Rank(ring_start + ((rank.value - ring_start + 1) % 3));
  return Rank(rank.value % 2 == 0 ? rank.value + 1 : rank.value - 1);
}

/// Each of the first `active` ranks runs `send` to its partner, which runs `receive`.
std::shared_ptr<const Routine> swap_routine(int ranks, int active, Step send, Step receive) {
  Schedule schedule{{Collective::allreduce, ranks}};
  schedule.programs.resize(ranks);
  for (Rank from(0); from.value < active; ++from.value) {
    const Rank to = swap_partner(from, active);
    send.send = receive.receive = schedule.connections.add({from, to});
    schedule.programs[from].scratch_chunks = chunk_count(send.store);
    schedule.programs[from].lanes.add(Lane({send}));
    schedule.programs[to].lanes.add(Lane({receive}));
  }
  const std::string name = "the probe of the host";
  return std::make_shared<const Routine>(Routine{name, name, std::move(schedule)});
}

}  // namespace

Bytes host_probe_size(const Shape& shape, std::uint64_t block_elements, ElementType type) {
  const Schedule no_steps{shape};
  const Binding binding = bind_sizes(no_steps, block_elements, 1);
  double bytes = 0;
  for (Rank rank(0); rank.value < shape.ranks; ++rank.value)
    bytes += static_cast<double>(RankBuffers::bytes_needed(no_steps, binding, rank, type));
  const double each_buffer =
      std::clamp(bytes / shape.ranks / 2, static_cast<double>(smallest_host_probe.count),
                 static_cast<double>(largest_host_probe.count));
  return {std::uint64_t{1} << static_cast<unsigned>(std::lround(std::log2(each_buffer)))};
}

HostProber::HostProber(const Job& job, const RankContext& context, Backend& backend)
    : job_(job), context_(context), backend_(backend) {
  if (!job.probing || job.shape.ranks < 2 || !context.device.is_host()) return;
  if (max_over_ranks(context.team, context.team.own_address().is_loopback() ? 0 : 1) > 0) return;
  for (const Point& point : job.points)
    sizes_.push_back(
        host_probe_size(job.shape, point.binding.block_elements, job.settings.reduction.type));
}

void HostProber::before_points(std::vector<HostProbe>& probes) {
  if (sizes_.empty()) return;
  std::set<Bytes> sizes(sizes_.begin(), sizes_.end());
  sizes.insert(smallest_host_probe);
  for (const Bytes size : sizes) probes.push_back(probe(size));
}

void HostProber::after_point(std::size_t index, std::vector<HostProbe>& probes) {
  if (sizes_.empty()) return;
  const bool last_of_size = index + 1 == sizes_.size() || sizes_[index + 1] != sizes_[index];
  const bool due = last_of_size || Clock::now() - last_probe_ > time_between_host_probes;
  if (max_over_ranks(context_.team, due ? 1 : 0) > 0) probes.push_back(probe(sizes_[index]));
}

HostProbe HostProber::probe(Bytes size) {
  JobSettings settings = job_.settings;
  settings.repeats = {.duration = host_probe_duration};
  const int ranks = job_.shape.ranks;
  HostProbe result{size};
  const auto time = [&](int active, const Step& send, const Step& receive) {
    const Point point =
        make_point(swap_routine(ranks, active, send, receive), size, automatic, settings);
    result.messages = point.binding.slices;
    return measure(point, false, settings, context_, backend_).median();
  };
  const Chunks input{{Buffer::input}};
  const Chunks output{{Buffer::output}};
  result.swap = time(ranks, {.operand = input}, {.store = output});
  result.reduce = time(ranks, {.operand = input}, {.operand = input, .store = output});
  result.copy = time(ranks, {.operand = input, .store = {{Buffer::scratch}}}, {.store = output});
  result.pair = ranks == 2 ? result.swap : time(2, {.operand = input}, {.store = output});
  last_probe_ = Clock::now();
  return result;
}

}  // namespace collsim::real
