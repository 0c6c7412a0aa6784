#include "algorithms/msccl/tasks.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "algorithms/msccl/runtime.hpp"

namespace collsim::msccl {
namespace {

/// Expands each step of one rank into tasks of MSCCL's step types.
class StepExpander {
 public:
  StepExpander(const Schedule& schedule, Rank rank, TaskGraph& graph)
      : schedule_(schedule), lanes_(schedule.programs[rank].lanes), rank_(rank), graph_(graph) {}

  void run() {
    for (const LaneId lane : lanes_.ids()) {
      lane_ = ranges_.add({});
      for (int i = 0; i < lanes_[lane].size(); ++i) {
        const int first = graph_.tasks.count();
        expand(lanes_[lane].step(i));
        ranges_[lane].push_back({first, graph_.tasks.count()});
      }
    }
    for (const LaneId lane : lanes_.ids()) {
      for (int i = 0; i < lanes_[lane].size(); ++i) add_dependencies({lane, i});
    }
  }

 private:
  struct TaskRange {
    int first;
    int end;
  };

  void add(Type type, const Chunks& source, const Chunks& target, ConnectionId receive = {},
           ConnectionId send = {}) {
    graph_.tasks.add({rank_, lane_, type, source, target, receive, send});
  }

  void expand(const Step& step) {
    if (step.receive.valid()) {
      expand_receive(step);
      return;
    }
    const auto unaliased = [&](Run run) { return schedule_.unaliased(rank_, run); };
    if (!step.operand.empty() && !step.store.empty() &&
        (step.accumulate ||
         !std::ranges::equal(step.operand, step.store, {}, unaliased, unaliased))) {
      add(step.accumulate ? Type::re : Type::cpy, step.operand, step.store);
    }
    const Chunks& result = step.store.empty() ? step.operand : step.store;
    if (step.send.valid()) add(Type::s, result, result, {}, step.send);
  }

  void expand_receive(const Step& step) {
    if (step.accumulate && !step.operand.empty()) add(Type::re, step.operand, step.store);
    const bool combines = step.inputs() > 1;
    const Chunks& source = step.accumulate ? step.store : step.payload();
    if (step.send.valid() && graph_.groups.forward_to[step.receive] == step.send) {
      if (step.store.empty()) {
        add(Type::rrs, source, source, step.receive, step.send);
      } else {
        add(combines ? Type::rrcs : Type::rcs, source, step.store, step.receive, step.send);
      }
      return;
    }
    Chunks target = step.store;
    if (target.empty()) {  // scratch holds the data between the two blocks
      int& scratch = graph_.chunks[rank_][2];
      target = {{Buffer::scratch, scratch, chunk_count(source)}};
      scratch += chunk_count(source);
    }
    add(combines ? Type::rrc : Type::r, source, target, step.receive);
    if (step.send.valid()) add(Type::s, target, target, {}, step.send);
  }

  // Sets `after` for a step's tasks. A step that produced no task passes its dependencies on.
  void add_dependencies(StepRef at) {
    const TaskRange own = ranges_[at.lane][at.index];
    if (own.first == own.end) return;
    for (int id = own.first + 1; id < own.end; ++id)
      graph_.tasks[TaskId(id)].after = {TaskId(id - 1)};
    std::set<std::pair<LaneId, int>> seen;
    for (std::vector<StepRef> open{at}; !open.empty();) {
      const StepRef later = open.back();
      open.pop_back();
      const Step step = lanes_[later.lane].step(later.index);
      std::vector<StepRef> before(step.waits.begin(), step.waits.end());
      if (later.index > 0) before.push_back({later.lane, later.index - 1});
      for (const StepRef& earlier : before) {
        if (!seen.emplace(earlier.lane, earlier.index).second) continue;
        if (const TaskRange range = ranges_[earlier.lane][earlier.index];
            range.first == range.end) {
          open.push_back(earlier);
        } else {
          graph_.tasks[TaskId(own.first)].after.emplace_back(range.end - 1);
        }
      }
    }
  }

  const Schedule& schedule_;
  const IdVector<LaneId, Lane>& lanes_;
  Rank rank_;
  LaneId lane_;
  TaskGraph& graph_;
  IdVector<LaneId, std::vector<TaskRange>> ranges_;  // the tasks of each step
};

void number_chains(TaskGraph& graph) {
  IdVector<ConnectionId, std::vector<TaskId>> receivers(graph.connections.size());
  for (const TaskId id : graph.tasks.ids()) {
    if (graph.tasks[id].receive.valid()) receivers[graph.tasks[id].receive].push_back(id);
  }
  IdVector<ConnectionId, int> sent(graph.connections.size(), 0);
  IdVector<TaskId, TaskId> next;
  for (const Task& task : graph.tasks) {
    next.add(task.send.valid() ? receivers[task.send][sent[task.send]++] : TaskId());
  }
  for (const TaskId first : graph.tasks.ids()) {
    if (graph.tasks[first].receive.valid()) continue;
    for (TaskId id = first; id.valid(); id = next[id])
      graph.tasks[id].chain = ChainId(graph.chains);
    ++graph.chains;
  }
}

/// The offsets at which to cut each chain, so that in every task of the chain each piece is one
/// contiguous run, no longer than a step allows.
IdVector<ChainId, std::vector<int>> piece_ends(const TaskGraph& graph) {
  IdVector<ChainId, std::set<int>> cuts(graph.chains);
  for (const Task& task : graph.tasks) {
    for (const Chunks* chunks : {&task.source, &task.target}) {
      for (int end = 0; const Run& run : *chunks) cuts[task.chain].insert(end += run.count);
    }
  }
  IdVector<ChainId, std::vector<int>> ends(graph.chains);
  for (const ChainId chain : cuts.ids()) {
    for (int end = 0; const int cut : cuts[chain]) {
      while (end < cut) ends[chain].push_back(end = std::min(cut, end + max_chunks_per_step));
    }
  }
  return ends;
}

Run piece_of(const Chunks& chunks, int start, int count) {
  auto run = chunks.begin();
  for (; start >= run->count; ++run) start -= run->count;
  return {run->buffer, run->first + start, count};
}

void cut_into_pieces(TaskGraph& graph) {
  const IdVector<ChainId, std::vector<int>> ends = piece_ends(graph);
  IdVector<ChainId, int> first_chain;
  graph.chains = 0;
  for (const std::vector<int>& pieces : ends) {
    first_chain.add(graph.chains);
    graph.chains += static_cast<int>(pieces.size());
  }
  IdVector<TaskId, TaskId> last_piece;
  for (int count = 0; const Task& task : graph.tasks) {
    count += static_cast<int>(ends[task.chain].size());
    last_piece.add(TaskId(count - 1));
  }
  for (const Task& whole : std::exchange(graph.tasks, {})) {
    Task piece = whole;
    for (TaskId& earlier : piece.after) earlier = last_piece[earlier];
    piece.chain = ChainId(first_chain[whole.chain]);
    for (int start = 0; const int end : ends[whole.chain]) {
      piece.source = {piece_of(whole.source, start, end - start)};
      piece.target = {piece_of(whole.target, start, end - start)};
      piece.after = {graph.tasks.add(piece)};
      ++piece.chain.value;
      start = end;
    }
  }
}

IdVector<ChainId, int> chain_levels(const TaskGraph& graph) {
  IdVector<ChainId, std::vector<ChainId>> later(graph.chains);
  IdVector<ChainId, int> in_degree(graph.chains, 0);
  for (const Task& task : graph.tasks) {
    for (const TaskId earlier : task.after) {
      later[graph.tasks[earlier].chain].push_back(task.chain);
      ++in_degree[task.chain];
    }
  }
  std::vector<ChainId> order;
  for (const ChainId chain : in_degree.ids()) {
    if (in_degree[chain] == 0) order.push_back(chain);
  }
  IdVector<ChainId, int> levels(graph.chains, 0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    const ChainId chain = order[i];
    for (const ChainId next : later[chain]) {
      levels[next] = std::max(levels[next], levels[chain] + 1);
      if (--in_degree[next] == 0) order.push_back(next);
    }
  }
  if (order.size() < levels.size()) levels.clear();
  return levels;
}

}  // namespace

TaskGraph::TaskGraph(const Schedule& schedule, const Planes& planes)
    : shape(schedule.shape), connections(schedule.connections), groups(schedule, planes) {
  for (const Rank rank : schedule.programs.ids()) {
    chunks.add({schedule.buffer_chunks(rank, Buffer::input),
                schedule.buffer_chunks(rank, Buffer::output),
                schedule.buffer_chunks(rank, Buffer::scratch)});
    StepExpander(schedule, rank, *this).run();
  }
  number_chains(*this);
  cut_into_pieces(*this);
  levels = chain_levels(*this);
}

}  // namespace collsim::msccl
