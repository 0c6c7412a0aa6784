// NVLS, as in NCCL: a box's switch reduces and multicasts. Each shard has a leader in every box.
// The box's GPUs, the leader included, send the shard to the switch, which hands the leader their
// sum. The leaders reduce the shard round the ring of boxes onto its owner, and the result goes
// back the same way, to be multicast by each switch. A box with several switches stripes its shards
// over them.
//
// On one such switch (N ranks, size M, bandwidth B), as slices grow many:
//   allreduce       (N+1) M/(N B)
//   reducescatter   M/B
//   allgather       (N-1) M/(N B)
#include <algorithm>
#include <map>
#include <set>

#include "algorithms/algorithm.hpp"
#include "algorithms/schedule_builder.hpp"
#include "base/error.hpp"

namespace collsim {
namespace {

struct Box {
  std::vector<Rank> members;
  std::vector<Rank> switches;  ///< the ranks that the schedule gives the switches' programs
};

std::vector<Box> boxes_of(const Problem& problem, std::vector<NodeId>& switches) {
  const Fabric& fabric = problem.fabric();
  std::vector<Box> boxes;
  std::map<std::set<NodeId>, std::size_t> box_of;
  for (const Rank rank : problem.nodes().ids()) {
    std::set<NodeId> own;
    for (const LinkId id : fabric.links_at(problem.node(rank), Direction::forward)) {
      const Link& link = fabric.link(id);
      if (fabric.node(link.to).reduces && link.reverse.valid()) own.insert(link.to);
    }
    if (own.empty())
      throw InputError("{} has no link to a switch that reduces",
                       fabric.node(problem.node(rank)).id);
    const auto [entry, inserted] = box_of.emplace(own, boxes.size());
    if (inserted) {
      Box& box = boxes.emplace_back();
      for (const NodeId node : own) {
        box.switches.emplace_back(problem.ranks() + std::ssize(switches));
        switches.push_back(node);
      }
    }
    boxes[entry->second].members.push_back(rank);
  }
  return boxes;
}

/// The moves of each phase, in the order in which they run.
struct Phases {
  Plan first_in;  ///< a copy, since the switch has no value to combine with yet
  Plan rest_in;
  Plan sums_out;
  Plan across;  ///< from each owner round the ring; reversed, reduces onto the owner
  Plan results_in;
  Plan results_out;
};

void add_shard(Phases& phases, const std::vector<Box>& boxes, std::size_t home, std::size_t place,
               int stripes) {
  const StreamId stream(0);
  const int first = boxes[home].members[place].value * stripes;
  Rank before;
  for (std::size_t distance = 0; distance < boxes.size(); ++distance) {
    const Box& box = boxes[(home + distance) % boxes.size()];
    const Rank leader = box.members[place % box.members.size()];
    if (before.valid())
      phases.across.move(StreamId(distance - 1), before, leader, {{first, stripes}});
    before = leader;
    for (int stripe = 0; stripe < stripes && box.members.size() > 1; ++stripe) {
      const Rank hub = box.switches[stripe % box.switches.size()];
      const Spans chunk{{first + stripe}};
      for (const Rank member : box.members) {
        (member == box.members.front() ? phases.first_in : phases.rest_in)
            .move(stream, member, hub, chunk);
        if (member != leader) phases.results_out.move(stream, hub, member, chunk);
      }
      phases.sums_out.move(stream, hub, leader, chunk);
      phases.results_in.move(stream, leader, hub, chunk);
    }
  }
}

Schedule build_nvls(const Problem& problem, const Settings& /*settings*/) {
  if (!problem.switches_reduce()) {
    throw InputError(
        "it needs switches that reduce, as on h100; `compare --switches-reduce` simulates it, and "
        "`export --format mscclpp` writes it");
  }
  std::vector<NodeId> switches;
  const std::vector<Box> boxes = boxes_of(problem, switches);
  std::size_t stripes = 1;
  for (const Box& box : boxes) stripes = std::max(stripes, box.switches.size());
  Plan empty(problem.ranks() / problem.shape().blocks() * static_cast<int>(stripes));
  for (std::size_t i = 0; i < boxes.size(); ++i) empty.stream();
  Phases phases{empty, empty, empty, empty, empty, empty};
  for (std::size_t home = 0; home < boxes.size(); ++home) {
    for (std::size_t place = 0; place < boxes[home].members.size(); ++place)
      add_shard(phases, boxes, home, place, static_cast<int>(stripes));
  }
  using enum ScheduleBuilder::Effect;
  ScheduleBuilder builder(problem, empty.chunks_per_block(), std::move(switches));
  if (is_reducing(problem.collective())) {
    builder.add(phases.first_in, replace);
    builder.add(phases.rest_in, combine);
    builder.add(phases.sums_out, replace);
    builder.add(phases.across.reversed(problem.fabric()), combine);
  }
  if (problem.collective() != Collective::reducescatter) {
    for (const Plan* plan : {&phases.across, &phases.results_in, &phases.results_out})
      builder.add(*plan, replace);
  }
  return std::move(builder).build();
}

}  // namespace

Algorithm nvls_algorithm() {
  using enum Collective;
  return {.name = "nvls",
          .summary = "switches reduce and multicast in each box, with rings across the boxes",
          .collectives = {allreduce, allgather, reducescatter},
          .options = {},
          .build = build_nvls,
          .needs_reducing_switches = true};
}

}  // namespace collsim
