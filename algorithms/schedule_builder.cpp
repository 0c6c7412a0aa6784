#include "algorithms/schedule_builder.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "algorithms/symmetry/unfolding.hpp"
#include "base/error.hpp"
#include "base/hashing.hpp"
#include "base/numbering.hpp"
#include "topologies/routing/routing.hpp"

namespace collsim {

ScheduleBuilder::ScheduleBuilder(const Problem& problem, int chunks_per_block,
                                 std::vector<NodeId> switches)
    : problem_(&problem),
      schedule_{.shape = problem.shape(),
                .chunks_per_block = chunks_per_block,
                .switches = std::move(switches),
                .folding = problem.folding()},
      ranks_(problem.period() + schedule_.switches.size()),
      block_count_(problem.shape().block_count()) {
  schedule_.programs.resize(ranks_.size());
  for (const Rank rank : ranks_.ids()) {
    ranks_[rank].input = schedule_.shape.input(rank);
    ranks_[rank].output = schedule_.shape.output(rank);
    ranks_[rank].replaced.resize(schedule_.buffer_chunks(rank, Buffer::input));
  }
}

std::optional<Run> ScheduleBuilder::input_location(Rank rank, int chunk) const {
  const int per_block = schedule_.chunks_per_block;
  const std::optional<int> index = ranks_[rank].input.index_of(chunk / per_block);
  if (chunk < 0 || !index) return std::nullopt;
  return Run{Buffer::input, (*index * per_block) + (chunk % per_block), 1};
}

// A rank works on a chunk in its output if the chunk ends up there, and otherwise in scratch.
Run ScheduleBuilder::work_location(Rank rank, int chunk) {
  const int per_block = schedule_.chunks_per_block;
  const int block = chunk / per_block;
  if (chunk < 0 || block >= block_count_)
    throw RunError("the plan moves chunk {}, which the collective does not have", chunk);
  if (const std::optional<int> index = ranks_[rank].output.index_of(block))
    return {Buffer::output, (*index * per_block) + (chunk % per_block), 1};
  Program& program = schedule_.programs[rank];
  const auto [entry, inserted] =
      ranks_[rank].scratch_of_block.try_emplace(block, program.scratch_chunks);
  if (inserted) program.scratch_chunks += per_block;
  if (inserted && schedule_.shape.matrix) program.scratch_blocks.push_back(block);
  return {Buffer::scratch, entry->second + (chunk % per_block), 1};
}

Chunks ScheduleBuilder::locations(Rank rank, const Spans& spans, bool to_write) {
  RankState& state = ranks_[rank];
  Chunks result;
  for (const Span& span : spans) {
    for (int chunk = span.first; chunk < span.first + span.count; ++chunk) {
      const std::optional<Run> input = to_write ? std::nullopt : input_location(rank, chunk);
      append(result, input && !state.replaced[input->first] ? *input : work_location(rank, chunk));
    }
  }
  return result;
}

StepRef ScheduleBuilder::add_step(Rank rank, LaneId lane, Step step) {
  return ranks_[rank].history.add_step(schedule_, rank, lane, std::move(step));
}

LaneId ScheduleBuilder::new_lane(Rank rank) {
  return schedule_.programs[rank].lanes.add({});
}

void ScheduleBuilder::add_send(const Move& move, ConnectionId connection, bool in_turn) {
  Traffic& traffic = traffic_[connection];
  RankState& sender = ranks_[move.from];
  for (RankState* state : {&sender, &ranks_[schedule_.program_of(move.to)]}) {
    const int channel = schedule_.connections[connection].channel;
    if (std::exchange(state->channel, channel) != channel)
      state->previous_stream = std::exchange(state->current_stream, {});
  }
  Step send{.operand = locations(move.from, move.chunks, false), .send = connection};
  traffic.chunks += schedule_.volume(move.from, send.operand);
  if (in_turn) send.waits.assign(sender.previous_stream.begin(), sender.previous_stream.end());
  sender.current_stream.push_back(add_step(move.from, traffic.send_lane, std::move(send)));
}

Move ScheduleBuilder::seen_from(Rank rank, const Move& move) const {
  const Folding& folding = *schedule_.folding;
  const int back = folding.inverse(folding.copy_of(rank));
  return {move.stream, folding.moved(move.from, back), folding.moved(move.to, back),
          moved_spans(schedule_, move.chunks, back), folding.moved(move.path, back)};
}

void ScheduleBuilder::require_ranks_exist(const Move& move) const {
  for (const Rank rank : {move.from, move.to}) {
    if (!rank.valid() || rank.value >= problem_->ranks() + std::ssize(schedule_.switches))
      throw RunError("the plan names rank {}, which the group does not have", rank.value);
  }
}

void ScheduleBuilder::add_receive(const Move& move, ConnectionId connection, Effect effect) {
  RankState& receiver = ranks_[move.to];
  Step receive{.receive = connection, .store = locations(move.to, move.chunks, true)};
  if (effect == Effect::combine) receive.operand = locations(move.to, move.chunks, false);
  receiver.current_stream.push_back(
      add_step(move.to, traffic_[connection].receive_lane, std::move(receive)));
  for (const Span& span : move.chunks) {
    for (int chunk = span.first; chunk < span.first + span.count; ++chunk) {
      if (const auto input = input_location(move.to, chunk)) receiver.replaced[input->first] = true;
    }
  }
}

void ScheduleBuilder::add(const Plan& plan, Effect effect) {
  std::vector<Move> from_originals;
  for (const Move& move : plan.moves()) {
    require_ranks_exist(move);
    if (schedule_.folding) from_originals.push_back(seen_from(move.from, move));
  }
  // Each connection is identified by its first move.
  const auto hash = [](const Move* move) {
    return mix(mix(move->stream.value, move->from.value), move->to.value);
  };
  const auto same = [](const Move* a, const Move* b) {
    return std::tie(a->stream, a->from, a->to, a->path) ==
           std::tie(b->stream, b->from, b->to, b->path);
  };
  Numbering<const Move*, decltype(hash), decltype(same)> connections;
  const int first_connection = schedule_.connections.count();
  std::map<std::pair<StreamId, Rank>, std::vector<LaneId>> send_lanes;  // one for each connection
  const int first_round = rounds_;
  std::vector<std::pair<const Move*, ConnectionId>> sent;  // and not yet received
  const auto receive_all = [&] {
    for (const auto& [move, id] : sent) {
      if (schedule_.folding)
        add_receive(seen_from(move->to, *move), id, effect);
      else
        add_receive(*move, id, effect);
    }
    sent.clear();
  };
  for (const Move& move : schedule_.folding ? from_originals : plan.moves()) {
    if (!sent.empty() &&
        (sent.back().first->stream != move.stream || !plan.streams()[move.stream].at_once))
      receive_all();
    const ConnectionId id(first_connection + connections.number(&move));
    if (id.value == schedule_.connections.count()) {
      const Stream& stream = plan.streams()[move.stream];
      schedule_.connections.add(
          {move.from, move.to, channels_ + move.stream.value, move.path, stream.weight});
      LaneId lane;
      if (stream.sends_at_once > 0) {
        std::vector<LaneId>& lanes = send_lanes[{move.stream, move.from}];
        const bool shares = std::ssize(lanes) >= stream.sends_at_once;
        lanes.push_back(shares ? lanes[lanes.size() % stream.sends_at_once] : new_lane(move.from));
        lane = lanes.back();
      } else {
        lane = new_lane(move.from);
      }
      const int round = stream.round ? first_round + *stream.round : -1;
      rounds_ = std::max(rounds_, round + 1);
      traffic_.add({lane, new_lane(schedule_.program_of(move.to)), round});
    }
    add_send(move, id, plan.streams()[move.stream].in_turn);
    sent.emplace_back(&move, id);
  }
  receive_all();
  if (!plan.moves().empty()) channels_ += plan.streams().count();
}

void ScheduleBuilder::copy_own_data(Rank rank) {
  if (schedule_.shape.in_place) return;
  const RankState& state = ranks_[rank];
  const int per_block = schedule_.chunks_per_block;
  const BlockList& fewer = state.input.count < state.output.count ? state.input : state.output;
  Spans untouched;
  for (int index = 0; index < fewer.count; ++index) {
    const int block = fewer.at(index);
    const std::optional<int> input = state.input.index_of(block);
    if (!input || !state.output.index_of(block)) continue;
    for (int i = 0; i < per_block; ++i) {
      if (!state.replaced[(*input * per_block) + i]) untouched.push_back({(block * per_block) + i});
    }
  }
  if (untouched.empty()) return;
  add_step(
      rank, new_lane(rank),
      {.operand = locations(rank, untouched, false), .store = locations(rank, untouched, true)});
}

void ScheduleBuilder::route_connections() {
  std::map<int, std::vector<ConnectionId>> rounds;
  for (const ConnectionId id : traffic_.ids()) {
    if (schedule_.connections[id].path.empty()) rounds[traffic_[id].round].push_back(id);
  }
  Router router(problem_->fabric(), problem_->barred());
  for (const auto& [round, ids] : rounds) {
    std::vector<Demand> demands;
    for (const ConnectionId id : ids) {
      const Connection& connection = schedule_.connections[id];
      demands.push_back({node_of(schedule_, *problem_, connection.from),
                         node_of(schedule_, *problem_, connection.to), traffic_[id].chunks});
    }
    std::vector<Path> paths =
        router.route(demands, LinkLoads(problem_->fabric(), problem_->orbits()));
    for (std::size_t i = 0; i < ids.size(); ++i)
      schedule_.connections[ids[i]].path = std::move(paths[i]);
  }
}

Schedule ScheduleBuilder::build() && {
  for (const Rank rank : ranks_.ids()) copy_own_data(rank);
  ranks_.clear();
  route_connections();
  return std::move(schedule_);
}

}  // namespace collsim
