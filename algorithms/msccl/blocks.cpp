#include "algorithms/msccl/blocks.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace collsim::msccl {
namespace {

/// A thread block whose tasks have not yet been turned into steps.
struct PendingBlock {
  RuntimeConnectionId in{};
  RuntimeConnectionId out{};
  std::vector<TaskId> tasks{};
};
using PendingBlocks = IdVector<LaneId, PendingBlock>;

/// Creates a block for each end of each runtime connection. If `paired`, the busiest receiving end
/// on a channel shares a block with the least busy sending end, which keeps blocks short.
IdVector<Rank, PendingBlocks> create_blocks(const ChannelAssignment& assignment, int ranks,
                                            bool paired) {
  const IdVector<RuntimeConnectionId, RuntimeConnection>& connections = assignment.connections;
  IdVector<Rank, PendingBlocks> pending_blocks(ranks);
  IdVector<RuntimeConnectionId, bool> has_sender(connections.size(), false);
  for (const RuntimeConnectionId id : connections.ids()) {
    if (!connections[id].forward_to.valid()) continue;
    pending_blocks[connections[id].to].add({id, connections[id].forward_to});
    has_sender[connections[id].forward_to] = true;
  }
  std::map<std::pair<Rank, int>, std::array<std::vector<RuntimeConnectionId>, 2>> unpaired;
  for (const RuntimeConnectionId id : connections.ids()) {
    const RuntimeConnection& carrier = connections[id];
    if (!carrier.forward_to.valid()) unpaired[{carrier.to, carrier.channel}][0].push_back(id);
    if (!has_sender[id]) unpaired[{carrier.from, carrier.channel}][1].push_back(id);
  }
  for (auto& [key, ends] : unpaired) {
    auto& [ins, outs] = ends;
    const std::size_t count = paired ? std::max(ins.size(), outs.size()) : ins.size() + outs.size();
    std::ranges::sort(
        ins, {}, [&](RuntimeConnectionId id) { return std::pair(-connections[id].messages, id); });
    std::ranges::sort(
        outs, {}, [&](RuntimeConnectionId id) { return std::pair(connections[id].messages, id); });
    ins.resize(count);
    outs.insert(outs.begin(), count - outs.size(), RuntimeConnectionId());
    for (std::size_t i = 0; i < count; ++i) pending_blocks[key.first].add({ins[i], outs[i]});
  }
  return pending_blocks;
}

/// Sets hasdep to break up each sequence of `re` steps that a runtime would fuse wrongly.
void split_fused_reductions(std::vector<Instruction>& steps) {
  int fused = 1;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (fused_by_runtime(steps[i - 1], steps[i]) &&
        (fused == max_fused_reductions || steps[i - 1].source.count != steps[i].source.count)) {
      steps[i - 1].signals = true;
    }
    fused = fused_by_runtime(steps[i - 1], steps[i]) ? fused + 1 : 1;
  }
}

/// Drops empty blocks. Blocks that others wait for get the lowest ids, as depid is a signed byte.
void renumber_blocks(IdVector<LaneId, Block>& blocks) {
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
    split_fused_reductions(block.steps);
  }
  blocks = std::move(result);
}

class BlockPacker {
 public:
  BlockPacker(const TaskGraph& graph, const Planes& planes, const Packing& packing)
      : graph_(graph),
        packing_(packing),
        assignment_(graph, planes, packing),
        pending_(create_blocks(assignment_, graph.shape.ranks, packing.paired)),
        positions_(graph.tasks.size()) {}

  Document run() && {
    assign_tasks();
    Document document;
    document.channels = assignment_.channels;
    for (const Rank rank : pending_.ids())
      document.gpus.add({graph_.chunks[rank], build_blocks(rank)});
    return document;
  }

 private:
  // Chooses each task's block. A local task joins a block of its lane, if the lane has one.
  void assign_tasks() {
    IdVector<RuntimeConnectionId, LaneId> receiver(assignment_.connections.size());
    IdVector<RuntimeConnectionId, LaneId> sender(assignment_.connections.size());
    for (const PendingBlocks& pending_blocks : pending_) {
      for (const LaneId id : pending_blocks.ids()) {
        if (pending_blocks[id].in.valid()) receiver[pending_blocks[id].in] = id;
        if (pending_blocks[id].out.valid()) sender[pending_blocks[id].out] = id;
      }
    }
    std::map<std::pair<Rank, LaneId>, LaneId> block_of_lane;
    for (const TaskId id : graph_.tasks.ids()) {
      const Task& task = graph_.tasks[id];
      LaneId& block = positions_[id].lane;
      if (task.receive.valid())
        block = receiver[assignment_.runtime_connection_of(task.receive, task.chain)];
      if (task.send.valid())
        block = sender[assignment_.runtime_connection_of(task.send, task.chain)];
      if (block.valid()) block_of_lane.try_emplace({task.rank, task.lane}, block);
    }
    for (const TaskId id : graph_.tasks.ids()) {
      const Task& task = graph_.tasks[id];
      PendingBlocks& pending_blocks = pending_[task.rank];
      LaneId& block = positions_[id].lane;
      if (!block.valid()) {
        const bool pooled = packing_.paired && !block_of_lane.contains({task.rank, task.lane});
        LaneId& lane_block = block_of_lane[{task.rank, pooled ? LaneId() : task.lane}];
        if (!lane_block.valid() ||
            std::ssize(pending_blocks[lane_block].tasks) >= packing_.split_above) {
          lane_block = pending_blocks.add({});
        }
        block = lane_block;
      }
      pending_blocks[block].tasks.push_back(id);
    }
  }

  // Sorts a block's tasks by level. Within a level, sends go first if they fit the FIFO's slots, as
  // they then cannot block. Chunks are counted, not steps, because at large sizes a runtime sends
  // each chunk as a separate message.
  void sort_tasks(PendingBlock& pending) const {
    if (graph_.levels.empty()) return;
    std::map<int, int> chunks_sent;
    for (const TaskId id : pending.tasks) {
      const Task& task = graph_.tasks[id];
      if (task.send.valid()) chunks_sent[graph_.levels[task.chain]] += task.source[0].count;
    }
    std::ranges::sort(pending.tasks, {}, [&](TaskId id) {
      const Task& task = graph_.tasks[id];
      const int level = graph_.levels[task.chain];
      const bool early = task.send.valid() && !assignment_.connections[pending.out].grouped &&
                         chunks_sent[level] <= schedule_slots;
      return std::tuple(level, !early, task.chain);
    });
  }

  /// Turns a block's tasks into steps. The waits in the result hold task indices, not step indices,
  /// because the nops of other blocks are not yet known.
  Block block_of(const PendingBlock& pending, LaneId own, std::vector<int>& step_of_task) const {
    Block block;
    if (pending.in.valid()) {
      block.receive = assignment_.connections[pending.in].from;
      block.channel = assignment_.connections[pending.in].channel;
    }
    if (pending.out.valid()) {
      const RuntimeConnection& carrier = assignment_.connections[pending.out];
      block = {carrier.to, block.receive, carrier.channel, {}, carrier.path, carrier.weight};
    }
    bool sends = false;
    bool receives = false;
    std::map<LaneId, int> known;  // per block: tasks known to have finished
    for (const TaskId id : pending.tasks) {
      const Task& task = graph_.tasks[id];
      sends |= task.send.valid();
      receives |= task.receive.valid();
      std::map<LaneId, int> waits;
      for (const TaskId earlier : task.after) {
        const StepRef position = positions_[earlier];
        if (position.lane == own || position.index < known[position.lane]) continue;
        known[position.lane] = position.index + 1;
        waits[position.lane] = position.index;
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
    // A runtime connects to every peer that a block names, so unused peers must be cleared.
    if (!sends) block = {Rank(), block.receive, block.channel, std::move(block.steps)};
    if (!receives) block.receive = Rank();
    return block;
  }

  IdVector<LaneId, Block> build_blocks(Rank rank) {
    PendingBlocks& pending_blocks = pending_[rank];
    for (PendingBlock& pending : pending_blocks) {
      sort_tasks(pending);
      for (int index = 0; const TaskId id : pending.tasks) positions_[id].index = index++;
    }
    IdVector<LaneId, Block> result;
    IdVector<LaneId, std::vector<int>> step_of_task(pending_blocks.size());
    for (const LaneId id : pending_blocks.ids())
      result.add(block_of(pending_blocks[id], id, step_of_task[id]));
    for (Block& block : result) {
      for (Instruction& step : block.steps) {
        if (!step.wait.lane.valid()) continue;
        step.wait.index = step_of_task[step.wait.lane][step.wait.index];
        result[step.wait.lane].steps[step.wait.index].signals = true;
      }
    }
    renumber_blocks(result);
    return result;
  }

  const TaskGraph& graph_;
  const Packing& packing_;
  ChannelAssignment assignment_;
  IdVector<Rank, PendingBlocks> pending_;
  IdVector<TaskId, StepRef> positions_;  // each task's block, and its index in that block
};

}  // namespace

Document pack_blocks(const TaskGraph& graph, const Planes& planes, const Packing& packing) {
  return BlockPacker(graph, planes, packing).run();
}

}  // namespace collsim::msccl
