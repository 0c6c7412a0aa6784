#include "algorithms/msccl/rewrites.hpp"

#include <algorithm>

namespace collsim::msccl {
namespace {

/// Where one copy of a schedule has a rank's chunk. The run is empty if the copy leaves it out.
using ChunkMap = std::function<Run(int copy, Rank rank, Buffer buffer, int chunk)>;

struct Copy {
  const Schedule* schedule;
  const ChunkMap* place;
  Rank rank;
  int index;

  Chunks moved(const Chunks& chunks) const {
    Chunks result;
    for (const Run& run : chunks) {
      for (int chunk = run.first; chunk < run.first + run.count; ++chunk) {
        if (const Run piece = (*place)(index, rank, run.buffer, chunk); piece.count > 0)
          append(result, piece);
      }
    }
    return result;
  }

  Step moved(Step step) const {
    step.operand = moved(step.operand);
    step.store = moved(step.store);
    if (step.payload().empty()) step = {.waits = step.waits};
    for (ConnectionId* id : {&step.receive, &step.send}) {
      if (id->valid()) id->value += index * schedule->connections.count();
    }
    for (StepRef& wait : step.waits)
      wait.lane.value += index * schedule->programs[rank].lanes.count();
    return step;
  }
};

/// Copies with their own lanes and connections, in buffers that `scale` enlarges.
Schedule copied(const Schedule& schedule, int copies, Rechunking scale, const ChunkMap& place) {
  Schedule result{.shape = schedule.shape,
                  .chunks_per_block = scale.first_piece(schedule.chunks_per_block),
                  .equal_chunks = true};
  result.programs.resize(schedule.programs.size());
  for (int index = 0; index < copies; ++index) {
    for (const Connection& connection : schedule.connections) result.connections.add(connection);
    for (const Rank rank : schedule.programs.ids()) {
      const Copy copy{&schedule, &place, rank, index};
      Program& program = result.programs[rank];
      program.scratch_chunks = scale.first_piece(schedule.programs[rank].scratch_chunks);
      for (const Lane& lane : schedule.programs[rank].lanes) {
        Lane& steps = program.lanes[program.lanes.add({})];
        for (int i = 0; i < lane.size(); ++i) steps.add(copy.moved(lane.step(i)));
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

/// The lane whose messages `sender` passes on, one for one, if there is one.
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

/// Whether a step waits for `receiver` that does not wait for `sender` anyway.
bool holds_up(const Lanes& lanes, LaneId receiver, LaneId sender) {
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

void fuse(Lanes& lanes, LaneId receiver, LaneId sender) {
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
  return copied(
      schedule, instances, {1, instances}, [&](int copy, Rank rank, Buffer buffer, int chunk) {
        const int size = buffer == Buffer::scratch ? schedule.programs[rank].scratch_chunks
                                                   : schedule.chunks_per_block;
        return Run{buffer, (((chunk / size * instances) + copy) * size) + (chunk % size)};
      });
}

Schedule rechunked(const Schedule& schedule, Rechunking ratio) {
  return copied(schedule, 1, ratio, [&](int /*copy*/, Rank /*rank*/, Buffer buffer, int chunk) {
    return pieces_of(ratio, buffer, chunk);
  });
}

Schedule rechunked_side_by_side(const Schedule& schedule, Rechunking ratio) {
  const int copies = (ratio.pieces + ratio.chunks - 1) / ratio.chunks;
  return copied(schedule, copies, ratio, [&](int copy, Rank /*rank*/, Buffer buffer, int chunk) {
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
      if (receiver.valid() && !holds_up(lanes, receiver, sender)) fuse(lanes, receiver, sender);
    }
    for (const LaneId lane : lanes.ids()) program.lanes[lane] = Lane(std::move(lanes[lane]));
  }
  return schedule;
}

}  // namespace collsim::msccl
