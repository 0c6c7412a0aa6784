#include "algorithms/msccl/blocks.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace collsim::msccl {
namespace {

/// A block before its steps are written.
struct Draft {
  PipeId in{};
  PipeId out{};
  std::vector<TaskId> tasks{};
};
using Drafts = IdVector<LaneId, Draft>;

/// Gives each end of each pipe a block. Paired, the busiest receiver of a channel shares with its
/// idlest sender, which keeps blocks short.
IdVector<Rank, Drafts> draft_blocks(const Wiring& wiring, int ranks, bool paired) {
  const IdVector<PipeId, Pipe>& pipes = wiring.pipes;
  IdVector<Rank, Drafts> drafts(ranks);
  IdVector<PipeId, bool> has_sender(pipes.size(), false);
  for (const PipeId id : pipes.ids()) {
    if (!pipes[id].onward.valid()) continue;
    drafts[pipes[id].to].add({id, pipes[id].onward});
    has_sender[pipes[id].onward] = true;
  }
  std::map<std::pair<Rank, int>, std::array<std::vector<PipeId>, 2>> loose;
  for (const PipeId id : pipes.ids()) {
    const Pipe& pipe = pipes[id];
    if (!pipe.onward.valid()) loose[{pipe.to, pipe.channel}][0].push_back(id);
    if (!has_sender[id]) loose[{pipe.from, pipe.channel}][1].push_back(id);
  }
  for (auto& [key, ends] : loose) {
    auto& [ins, outs] = ends;
    const std::size_t count = paired ? std::max(ins.size(), outs.size()) : ins.size() + outs.size();
    std::ranges::sort(ins, {}, [&](PipeId id) { return std::pair(-pipes[id].messages, id); });
    std::ranges::sort(outs, {}, [&](PipeId id) { return std::pair(pipes[id].messages, id); });
    ins.resize(count);
    outs.insert(outs.begin(), count - outs.size(), PipeId());
    for (std::size_t i = 0; i < count; ++i) drafts[key.first].add({ins[i], outs[i]});
  }
  return drafts;
}

/// Ends each run of `re` steps that a runtime would fuse wrongly.
void part_reductions(std::vector<Instruction>& steps) {
  int fused = 1;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (runs_as_one(steps[i - 1], steps[i]) &&
        (fused == most_fused_reductions || steps[i - 1].source.count != steps[i].source.count)) {
      steps[i - 1].signals = true;
    }
    fused = runs_as_one(steps[i - 1], steps[i]) ? fused + 1 : 1;
  }
}

/// Drops empty blocks, and puts first those that are waited for, since depid is a signed byte.
void renumber(IdVector<LaneId, Block>& blocks) {
  IdVector<LaneId, LaneId> number(blocks.size());
  IdVector<LaneId, Block> result;
  for (const bool waited_for : {true, false}) {
    for (const LaneId id : blocks.ids()) {
      const std::vector<Instruction>& steps = blocks[id].steps;
      if (steps.empty() || std::ranges::any_of(steps, &Instruction::signals) != waited_for)
        continue;
      number[id] = result.add(std::exchange(blocks[id], {}));
    }
  }
  for (Block& block : result) {
    for (Instruction& step : block.steps) {
      if (step.wait.lane.valid()) step.wait.lane = number[step.wait.lane];
    }
    part_reductions(block.steps);
  }
  blocks = std::move(result);
}

class Packer {
 public:
  Packer(const TaskGraph& graph, const Planes& planes, const Packing& packing)
      : graph_(graph),
        packing_(packing),
        wiring_(graph, planes, packing),
        drafts_(draft_blocks(wiring_, graph.shape.ranks, packing.paired)),
        seats_(graph.tasks.size()) {}

  Document run() && {
    assign_tasks();
    Document document;
    document.channels = wiring_.channels;
    for (const Rank rank : drafts_.ids()) document.gpus.add({graph_.chunks[rank], blocks(rank)});
    return document;
  }

 private:
  // A local task joins a block of its lane, if the lane has any.
  void assign_tasks() {
    IdVector<PipeId, LaneId> receiver(wiring_.pipes.size());
    IdVector<PipeId, LaneId> sender(wiring_.pipes.size());
    for (const Drafts& drafts : drafts_) {
      for (const LaneId id : drafts.ids()) {
        if (drafts[id].in.valid()) receiver[drafts[id].in] = id;
        if (drafts[id].out.valid()) sender[drafts[id].out] = id;
      }
    }
    std::map<std::pair<Rank, LaneId>, LaneId> homes;
    for (const TaskId id : graph_.tasks.ids()) {
      const Task& task = graph_.tasks[id];
      LaneId& block = seats_[id].lane;
      if (task.receive.valid()) block = receiver[wiring_.pipe_of(task.receive, task.flow)];
      if (task.send.valid()) block = sender[wiring_.pipe_of(task.send, task.flow)];
      if (block.valid()) homes.try_emplace({task.rank, task.lane}, block);
    }
    for (const TaskId id : graph_.tasks.ids()) {
      const Task& task = graph_.tasks[id];
      Drafts& drafts = drafts_[task.rank];
      LaneId& block = seats_[id].lane;
      if (!block.valid()) {
        const bool pooled = packing_.paired && !homes.contains({task.rank, task.lane});
        LaneId& home = homes[{task.rank, pooled ? LaneId() : task.lane}];
        if (!home.valid() || std::ssize(drafts[home].tasks) >= packing_.split_above) {
          home = drafts.add({});
        }
        block = home;
      }
      drafts[block].tasks.push_back(id);
    }
  }

  // Within a level, sends go first if they fit the slots, as they then cannot block. Chunks are
  // counted, not steps: at large sizes a runtime sends each chunk as a message of its own.
  void sort(Draft& draft) const {
    if (graph_.levels.empty()) return;
    std::map<int, int> chunks_sent;
    for (const TaskId id : draft.tasks) {
      const Task& task = graph_.tasks[id];
      if (task.send.valid()) chunks_sent[graph_.levels[task.flow]] += task.source[0].count;
    }
    std::ranges::sort(draft.tasks, {}, [&](TaskId id) {
      const Task& task = graph_.tasks[id];
      const int level = graph_.levels[task.flow];
      const bool early = task.send.valid() && !wiring_.pipes[draft.out].tied &&
                         chunks_sent[level] <= schedule_slots;
      return std::tuple(level, !early, task.flow);
    });
  }

  /// Its waits give places among tasks, since the nops of other blocks are not yet known.
  Block block_of(const Draft& draft, LaneId own, std::vector<int>& step_of_task) const {
    Block block;
    if (draft.in.valid()) {
      block.receive = wiring_.pipes[draft.in].from;
      block.channel = wiring_.pipes[draft.in].channel;
    }
    if (draft.out.valid()) {
      const Pipe& pipe = wiring_.pipes[draft.out];
      block = {pipe.to, block.receive, pipe.channel, {}, pipe.path, pipe.weight};
    }
    bool sends = false;
    bool receives = false;
    std::map<LaneId, int> known;  // by block, how many of its tasks are known to be over
    for (const TaskId id : draft.tasks) {
      const Task& task = graph_.tasks[id];
      sends |= task.send.valid();
      receives |= task.receive.valid();
      std::map<LaneId, int> waits;
      for (const TaskId earlier : task.after) {
        const StepRef seat = seats_[earlier];
        if (seat.lane == own || seat.index < known[seat.lane]) continue;
        known[seat.lane] = seat.index + 1;
        waits[seat.lane] = seat.index;
      }
      for (const auto& [lane, index] : waits) {
        constexpr Run nothing{Buffer::input, -1, 0};
        block.steps.push_back({Type::nop, nothing, nothing, {lane, index}});
      }
      if (waits.empty()) block.steps.emplace_back();
      Instruction& step = block.steps.back();
      step = {task.type, task.source[0], task.target[0], step.wait};
      step_of_task.push_back(static_cast<int>(block.steps.size()) - 1);
    }
    // A runtime connects to each peer that a block names, so none may be one-sided.
    if (!sends) block = {Rank(), block.receive, block.channel, std::move(block.steps)};
    if (!receives) block.receive = Rank();
    return block;
  }

  IdVector<LaneId, Block> blocks(Rank rank) {
    Drafts& drafts = drafts_[rank];
    for (Draft& draft : drafts) {
      sort(draft);
      for (int index = 0; const TaskId id : draft.tasks) seats_[id].index = index++;
    }
    IdVector<LaneId, Block> result;
    IdVector<LaneId, std::vector<int>> step_of_task(drafts.size());
    for (const LaneId id : drafts.ids()) result.add(block_of(drafts[id], id, step_of_task[id]));
    for (Block& block : result) {
      for (Instruction& step : block.steps) {
        if (!step.wait.lane.valid()) continue;
        step.wait.index = step_of_task[step.wait.lane][step.wait.index];
        result[step.wait.lane].steps[step.wait.index].signals = true;
      }
    }
    renumber(result);
    return result;
  }

  const TaskGraph& graph_;
  const Packing& packing_;
  Wiring wiring_;
  IdVector<Rank, Drafts> drafts_;
  IdVector<TaskId, StepRef> seats_;  // each task's block, and its place among that block's tasks
};

}  // namespace

Document pack_blocks(const TaskGraph& graph, const Planes& planes, const Packing& packing) {
  return Packer(graph, planes, packing).run();
}

}  // namespace collsim::msccl
