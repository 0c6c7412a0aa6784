#include "algorithms/mscclpp/wipes.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace collsim::mscclpp {
namespace {

/// The plain scratch of one sum, or of several that take each other's place.
struct PlainSum {
  std::vector<TaskId> users;
  int first = 0;  ///< where it is moved to
};
using PlainSums = std::map<std::pair<Rank, int>, PlainSum>;  // by where they were

void for_each_scratch_location(TaskGraph& graph,
                               const std::function<void(TaskId, Location&)>& visit) {
  for (const TaskId id : graph.tasks.ids()) {
    for (auto* locations : {&graph.tasks[id].sources, &graph.tasks[id].destinations}) {
      for (Location& at : *locations) {
        if (at.buffer == Buffer::scratch) visit(id, at);
      }
    }
  }
}

/// Returns the task that wipes `sums`, after laying them out from chunk `first`, which is even.
Task wipe_of(const TaskGraph& graph, const std::vector<PlainSum*>& sums, int first) {
  Task wipe{graph.tasks[sums.front()->users.front()].rank, Opcode::copy_packets};
  int end = first;
  for (PlainSum* sum : sums) {
    sum->first = std::exchange(end, end + graph.tasks[sum->users.front()].chunks);
    wipe.after.insert(wipe.after.end(), sum->users.begin(), sum->users.end());
  }
  wipe.chunks = (end - first + 1) / 2;
  wipe.sources = {{wipe.rank, Buffer::scratch, first}};
  wipe.destinations = {{wipe.rank, Buffer::scratch, first / 2, true}};
  return wipe;
}

}  // namespace

TaskGraph with_wipes(TaskGraph graph) {
  PlainSums sums;
  for_each_scratch_location(graph, [&](TaskId id, const Location& at) {
    if (!at.packets) sums[{at.rank, at.first}].users.push_back(id);
  });
  std::map<std::pair<Rank, int>, std::vector<PlainSum*>> by_block;  // that of their last use
  for (auto& [at, sum] : sums) {
    const TaskId last =
        std::ranges::max(sum.users, {}, [&](TaskId id) { return graph.tasks[id].level; });
    by_block[{at.first, graph.tasks[last].block}].push_back(&sum);
  }

  int last_level = 0;
  for (const Task& task : graph.tasks) last_level = std::max(last_level, task.level);
  IdVector<Rank, int> wiped(graph.shape.ranks, 0);  // in chunks of packets
  std::vector<Task> wipes;
  for (const auto& [owner, own_sums] : by_block) {
    Task& wipe = wipes.emplace_back(wipe_of(graph, own_sums, 2 * wiped[owner.first]));
    wipe.level = last_level + 1;
    wipe.block = owner.second;
    wiped[owner.first] += wipe.chunks;
  }

  const int first_packet = std::ranges::max(wiped);
  for_each_scratch_location(graph, [&](TaskId /*id*/, Location& at) {
    at.first = at.packets ? first_packet + at.first : sums.at({at.rank, at.first}).first;
  });
  for (Task& wipe : wipes) graph.tasks.add(std::move(wipe));
  graph.plain_scratch = 0;
  graph.packet_scratch += first_packet;
  return graph;
}

}  // namespace collsim::mscclpp
