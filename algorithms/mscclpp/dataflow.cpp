#include "algorithms/mscclpp/dataflow.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <set>

#include "algorithms/mscclpp/document.hpp"
#include "algorithms/mscclpp/lowering.hpp"

namespace collsim::mscclpp {
namespace {

/// Returns the chunks of a block at which a piece starts, and then the block's end.
std::vector<int> piece_starts(const Schedule& schedule) {
  const int per_block = schedule.chunks_per_block;
  std::set<int> starts{0, per_block};
  for (int chunk = 0; schedule.equal_chunks && chunk < per_block; ++chunk) starts.insert(chunk);
  for (const Program& program : schedule.programs) {
    for (const Lane& lane : program.lanes) {
      for (int index = 0; index < lane.size(); ++index) {
        const Step step = lane.step(index);
        for (const Chunks* chunks : {&step.operand, &step.store}) {
          for (const Run& run : *chunks)
            starts.insert({run.first % per_block, (run.first + run.count) % per_block});
        }
      }
    }
  }
  return {starts.begin(), starts.end()};
}

/// Runs a schedule on the ids of values.
class ValueTracer {
 public:
  ValueTracer(const Schedule& schedule, const Problem& problem)
      : schedule_(schedule),
        fabric_(problem.fabric()),
        rank_at_(problem.ranks_by_node()),
        starts_(piece_starts(schedule)),
        pieces_(static_cast<int>(starts_.size()) - 1),
        buffers_(schedule.programs.size()),
        queues_(schedule.connections.size()) {
    flow_.shape = schedule.shape;
    flow_.equal_pieces = schedule.equal_chunks;
    for (int piece = 0; piece < pieces_; ++piece)
      flow_.piece_chunks.push_back(starts_[piece + 1] - starts_[piece]);
    for (Rank rank(0); rank.value < schedule.shape.ranks; ++rank.value) {
      const Chunks input{{Buffer::input, 0, schedule.buffer_chunks(rank, Buffer::input)}};
      for (int piece = 0; ValueId * slot : slots(rank, input))
        *slot = add({Value::Kind::input, rank, piece++});
    }
  }

  Dataflow run() && {
    IdVector<Rank, IdVector<LaneId, int>> done;
    for (const Program& program : schedule_.programs) done.emplace_back(program.lanes.size(), 0);
    for (bool moved = true; std::exchange(moved, false);) {
      for (const Rank rank : done.ids()) {
        for (const LaneId lane : done[rank].ids()) moved = advance(rank, lane, done[rank]) || moved;
      }
    }
    for (Rank rank(0); rank.value < schedule_.shape.ranks; ++rank.value) {
      std::vector<ValueId>& output = flow_.outputs.emplace_back();
      for (const ValueId* slot :
           slots(rank, {{Buffer::output, 0, schedule_.buffer_chunks(rank, Buffer::output)}}))
        output.push_back(*slot);
    }
    return std::move(flow_);
  }

 private:
  ValueId add(Value value) {
    constexpr int max_values = 2'000'000;
    if (flow_.values.count() == max_values)
      throw LimitPassed("it moves over {} pieces of data, which no plan can hold", max_values);
    for (const ValueId operand : value.operands) {
      const int hops = value.kind == Value::Kind::sum ? 0 : 1;
      value.depth = std::max(value.depth, flow_.values[operand].depth + hops);
    }
    return flow_.values.add(std::move(value));
  }

  std::vector<ValueId*> slots(Rank rank, const Chunks& chunks) {
    const int per_block = schedule_.chunks_per_block;
    const auto piece_at = [&](int chunk) {
      return (chunk / per_block * pieces_) +
             static_cast<int>(std::ranges::lower_bound(starts_, chunk % per_block) -
                              starts_.begin());
    };
    std::vector<ValueId*> found;
    for (const Run& stated : chunks) {
      const Run run = schedule_.unaliased(rank, stated);
      std::vector<ValueId>& buffer = buffers_[rank].at(static_cast<std::size_t>(run.buffer));
      buffer.resize(piece_at(schedule_.buffer_chunks(rank, run.buffer)));
      for (int piece = piece_at(run.first); piece < piece_at(run.first + run.count); ++piece)
        found.push_back(&buffer[piece]);
    }
    return found;
  }

  ValueId sum(Rank rank, ValueId a, ValueId b) {
    const Value& first = flow_.values[a];
    if (!schedule_.is_switch(rank)) return add({Value::Kind::sum, rank, first.piece, {a, b}});
    // A switch adds one input at a time to its sum so far.
    if (flow_.values[b].kind == Value::Kind::switch_sum) std::swap(a, b);
    if (flow_.values[a].kind != Value::Kind::switch_sum)
      a = add({Value::Kind::switch_sum, {}, first.piece, {a}});
    flow_.values[a].operands.push_back(b);
    if (!std::ranges::all_of(flow_.values[a].operands, [&](ValueId operand) {
          return flow_.values[operand].kind == Value::Kind::input;
        }))
      throw LimitPassed("its switches add more than the ranks' inputs, which no plan can ask for");
    return a;
  }

  ValueId received(ConnectionId id, ValueId value) {
    const Connection& connection = schedule_.connections[id];
    const int piece = flow_.values[value].piece;
    if (schedule_.is_switch(connection.to)) return value;
    if (schedule_.is_switch(connection.from)) {
      if (flow_.values[value].rank.valid())
        return add({Value::Kind::multicast, connection.to, piece, {value}});
      flow_.values[value].rank = connection.to;
      return value;
    }
    for (const LinkId link : connection.path) {
      if (const Rank next = rank_at_[fabric_.link(link).to]; next.valid())
        value = add({Value::Kind::transfer, next, piece, {value}, id.value});
    }
    return value;
  }

  void perform(Rank rank, const Step& step) {
    std::vector<ValueId> values;
    if (step.receive.valid()) {
      values = std::move(queues_[step.receive].front());
      queues_[step.receive].pop_front();
      for (ValueId& value : values) value = received(step.receive, value);
    }
    const auto combine = [&](const Chunks& chunks) {
      for (std::size_t next = 0; const ValueId* slot : slots(rank, chunks)) {
        if (next == values.size())
          values.push_back(*slot);
        else
          values[next] = sum(rank, *slot, values[next]);
        ++next;
      }
    };
    combine(step.operand);
    if (step.accumulate) combine(step.store);
    for (std::size_t next = 0; ValueId * slot : slots(rank, step.store)) *slot = values[next++];
    if (step.send.valid()) queues_[step.send].push_back(std::move(values));
  }

  bool advance(Rank rank, LaneId id, IdVector<LaneId, int>& done) {
    const Lane& lane = schedule_.programs[rank].lanes[id];
    const int before = done[id];
    for (; done[id] < lane.size(); ++done[id]) {
      const Step step = lane.step(done[id]);
      if ((step.receive.valid() && queues_[step.receive].empty()) ||
          std::ranges::any_of(step.waits,
                              [&](StepRef wait) { return done[wait.lane] <= wait.index; }))
        break;
      perform(rank, step);
    }
    return done[id] > before;
  }

  const Schedule& schedule_;
  const Fabric& fabric_;
  IdVector<NodeId, Rank> rank_at_;
  std::vector<int> starts_;
  int pieces_;
  IdVector<Rank, std::array<std::vector<ValueId>, 3>> buffers_;
  IdVector<ConnectionId, std::list<std::vector<ValueId>>> queues_;
  Dataflow flow_;
};

/// Makes one sum of a chain of them whose operands all come in the same round.
void merge_sums(Dataflow& flow) {
  IdVector<ValueId, int> uses(flow.values.size(), 0);
  for (const Value& value : flow.values) {
    for (const ValueId operand : value.operands) ++uses[operand];
  }
  for (const std::vector<ValueId>& output : flow.outputs) {
    for (const ValueId value : output) ++uses[value];
  }
  for (Value& value : flow.values) {
    if (value.kind != Value::Kind::sum) continue;
    const ValueId first = value.operands.front();
    const Value& inner = flow.values[first];
    if (inner.kind == Value::Kind::sum && uses[first] == 1 && inner.depth == value.depth &&
        std::ssize(inner.operands) < max_channels_at_once) {
      value.operands.erase(value.operands.begin());
      value.operands.insert(value.operands.begin(), inner.operands.begin(), inner.operands.end());
    }
  }
}

}  // namespace

Dataflow dataflow_of(const Schedule& schedule, const Problem& problem) {
  Dataflow flow = ValueTracer(schedule, problem).run();
  merge_sums(flow);
  return flow;
}

}  // namespace collsim::mscclpp
