#include "algorithms/msccl/rewrites.hpp"

#include <algorithm>

namespace collsim::msccl {
namespace {

/// Maps a rank's chunk to its position in one copy of a schedule. An empty run omits the chunk.
using ChunkMap = std::function<Run(int copy, Rank rank, Buffer buffer, int chunk)>;

/// Maps one rank's steps into one copy of a schedule.
struct CopyMapper {
  const Schedule* schedule;
  const ChunkMap* chunk_map;
  Rank rank;
  int index;

  Chunks mapped(const Chunks& chunks) const {
    Chunks result;
    for (const Run& run : chunks) {
      for (int chunk = run.first; chunk < run.first + run.count; ++chunk) {
        if (const Run piece = (*chunk_map)(index, rank, run.buffer, chunk); piece.count > 0)
          append(result, piece);
      }
    }
    return result;
  }

  Step mapped(Step step) const {
    step.operand = mapped(step.operand);
    step.store = mapped(step.store);
    if (step.payload().empty()) step = {.waits = step.waits};
    for (ConnectionId* id : {&step.receive, &step.send}) {
      if (id->valid()) id->value += index * schedule->connections.count();
    }
    for (StepRef& wait : step.waits)
      wait.lane.value += index * schedule->programs[rank].lanes.count();
    return step;
  }
};

/// Returns parallel copies, each with its own lanes and connections, in buffers enlarged by
/// `scale`.
Schedule parallel_copies(const Schedule& schedule, int copies, Rechunking scale,
                         const ChunkMap& chunk_map) {
  Schedule result{.shape = schedule.shape,
                  .chunks_per_block = scale.first_piece(schedule.chunks_per_block),
                  .equal_chunks = true};
  result.programs.resize(schedule.programs.size());
  for (int index = 0; index < copies; ++index) {
    for (const Connection& connection : schedule.connections) result.connections.add(connection);
    for (const Rank rank : schedule.programs.ids()) {
      const CopyMapper copy{&schedule, &chunk_map, rank, index};
      Program& program = result.programs[rank];
      program.scratch_chunks = scale.first_piece(schedule.programs[rank].scratch_chunks);
      for (const Lane& lane : schedule.programs[rank].lanes) {
        Lane& steps = program.lanes[program.lanes.add({})];
        for (int i = 0; i < lane.size(); ++i) steps.add(copy.mapped(lane.step(i)));
      }
    }
  }
  return result;
}

Run pieces_of(Rechunking ratio, Buffer buffer, int chunk) {
  const int first = ratio.first_piece(chunk);
  return {buffer, first, ratio.first_piece(chunk + 1) - first};
}

using Lanes = IdVector<LaneId, std::vector<Step>>;

/// The lane whose messages `sender` forwards one for one. Invalid if there is no such lane.
LaneId relayed_lane(const Lanes& lanes, LaneId sender) {
  const std::vector<Step>& sends = lanes[sender];
  if (sends.empty() || sends[0].waits.size() != 1) return {};
  const LaneId receiver = sends[0].waits[0].lane;
  const std::vector<Step>& receives = lanes[receiver];
  if (receives.size() != sends.size()) return {};
  for (int i = 0; i < std::ssize(sends); ++i) {
    const Step& in = receives[i];
    const Step& out = sends[i];
    const bool relays = in.receive.valid() && in.receive == receives[0].receive &&
                        !in.send.valid() && out.send.valid() && out.send == sends[0].send &&
                        out.inputs() == 1 && out.store.empty() && out.operand == in.store &&
                        out.waits.size() == 1 && out.waits[0] == StepRef{receiver, i};
    if (!relays) return {};
  }
  return receiver;
}

/// True if some step waits for `receiver` without also waiting for `sender`, so fusing would delay
/// it.
bool fusing_delays_others(const Lanes& lanes, LaneId receiver, LaneId sender) {
  for (const LaneId lane : lanes.ids()) {
    if (lane == sender) continue;
    for (const Step& step : lanes[lane]) {
      const auto latest = [&](LaneId in) {
        int index = -1;
        for (const StepRef& wait : step.waits)
          index = std::max(index, wait.lane == in ? wait.index : -1);
        return index;
      };
      if (latest(receiver) > latest(sender)) return true;
    }
  }
  return false;
}

void fuse_lanes(Lanes& lanes, LaneId receiver, LaneId sender) {
  for (Step& step : lanes[receiver]) step.send = lanes[sender][0].send;
  lanes[sender].clear();
  for (std::vector<Step>& steps : lanes) {
    for (Step& step : steps) {
      for (StepRef& wait : step.waits) wait.lane = wait.lane == sender ? receiver : wait.lane;
    }
  }
}

}  // namespace

// An instance has adjacent chunks of each block, so runs within a block stay whole.
Schedule replicated(const Schedule& schedule, int instances) {
  return parallel_copies(
      schedule, instances, {1, instances}, [&](int copy, Rank rank, Buffer buffer, int chunk) {
        const int size = buffer == Buffer::scratch ? schedule.programs[rank].scratch_chunks
                                                   : schedule.chunks_per_block;
        return Run{buffer, (((chunk / size * instances) + copy) * size) + (chunk % size)};
      });
}

Schedule rechunked(const Schedule& schedule, Rechunking ratio) {
  return parallel_copies(schedule, 1, ratio,
                         [&](int /*copy*/, Rank /*rank*/, Buffer buffer, int chunk) {
                           return pieces_of(ratio, buffer, chunk);
                         });
}

Schedule rechunked_side_by_side(const Schedule& schedule, Rechunking ratio) {
  const int copies = (ratio.pieces + ratio.chunks - 1) / ratio.chunks;
  return parallel_copies(schedule, copies, ratio,
                         [&](int copy, Rank /*rank*/, Buffer buffer, int chunk) {
                           const Run pieces = pieces_of(ratio, buffer, chunk);
                           return Run{buffer, pieces.first + copy, copy < pieces.count ? 1 : 0};
                         });
}

Schedule with_relays_fused(Schedule schedule) {
  for (Program& program : schedule.programs) {
    Lanes lanes(program.lanes.size());
    for (const LaneId lane : lanes.ids()) {
      for (int i = 0; i < program.lanes[lane].size(); ++i)
        lanes[lane].push_back(program.lanes[lane].step(i));
    }
    for (const LaneId sender : lanes.ids()) {
      const LaneId receiver = relayed_lane(lanes, sender);
      if (receiver.valid() && !fusing_delays_others(lanes, receiver, sender))
        fuse_lanes(lanes, receiver, sender);
    }
    for (const LaneId lane : lanes.ids()) program.lanes[lane] = Lane(std::move(lanes[lane]));
  }
  return schedule;
}

}  // namespace collsim::msccl
