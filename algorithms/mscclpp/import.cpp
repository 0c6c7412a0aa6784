// A thread block becomes a lane. What a block does to a peer's memory becomes a message, with a
// lane at the peer that does nothing else; a signal becomes an empty message. Steps are added in an
// order in which the plan can run, so the waits that their conflicts add cannot deadlock.
#include "algorithms/mscclpp/import.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "algorithms/access_history.hpp"
#include "algorithms/mscclpp/cluster_fit.hpp"
#include "algorithms/mscclpp/ordering.hpp"
#include "algorithms/mscclpp/proof.hpp"
#include "algorithms/mscclpp/routes.hpp"
#include "algorithms/mscclpp/unroll.hpp"
#include "algorithms/plan_file/plan_algorithm.hpp"
#include "algorithms/schedule_builder.hpp"
#include "base/error.hpp"

namespace collsim::mscclpp {
namespace {

constexpr const char* plan_summary = "an MSCCL++ plan";

using Waits = boost::container::small_vector<StepRef, 1>;

AsWritten slicing_of(const Document& plan, const Kernels& kernels) {
  using enum AsWritten::Slicing;
  const auto all_data = [&](const auto& is_so) {
    return std::ranges::all_of(kernels.instructions, [&](const Instruction& one) {
      return !one.moves_data() || is_so(one);
    });
  };
  const std::vector<const Op*> loops = plan.loops();
  if (loops.empty()) {
    const bool by_switches = all_data([](const Instruction& one) { return one.uses_switch(); });
    return {by_switches && plan.uses(ChannelType::nvls) ? streamed : none};
  }
  const auto turn_bytes = [](const Op* loop) {
    return static_cast<double>(loop->unit) / loop->loop_chunks;
  };
  bool regular = all_data([](const Instruction& one) { return one.turn >= 0; }) &&
                 std::ranges::all_of(loops, [&](const Op* one) {
                   return turn_bytes(one) == turn_bytes(loops.front());
                 });
  for (const Gpu& gpu : plan.gpus) {
    for (const ThreadBlock& block : gpu.blocks)
      regular = regular && std::ranges::count(block.ops, Opcode::pipeline, &Op::code) <= 1;
  }
  return {regular ? loop : irregular, turn_bytes(loops.front()) / kernels.cells_per_chunk};
}

class Importer {
 public:
  Importer(const Document& plan, const Problem& problem)
      : problem_(problem),
        kernels_(unroll_one_turn(plan, problem.root())),
        order_(order_of(kernels_)),
        schedule_{.shape = kernels_.shape,
                  .chunks_per_block = kernels_.chunks_per_block * kernels_.cells_per_chunk,
                  .equal_chunks = true,
                  .protocol = plan.protocol(),
                  .thread_blocks = 1,
                  .as_written = slicing_of(plan, kernels_)},
        sliced_(schedule_.as_written->slicing != AsWritten::Slicing::none),
        histories_(problem.ranks()),
        blocks_(kernels_.blocks.size()),
        signalled_(kernels_.instructions.size()) {
    schedule_.programs.resize(problem.ranks());
    for (const Instruction& one : kernels_.instructions) {
      for (const Place& place : one.destinations) {
        int& end = place.space == Space::packets ? packet_cells_ : plain_cells_;
        if (place.space >= Space::scratch)
          end = std::max(end, static_cast<int>(place.first + one.count));
      }
    }
    for (Program& program : schedule_.programs)
      program.scratch_chunks = plain_cells_ + packet_cells_;
  }

  Schedule run() && {
    for (next_ = 0; next_ < order_.sequence.size(); ++next_) add(order_.sequence[next_]);
    if (!schedule_.switches.empty()) schedule_.protocol.clear();
    route_directly(schedule_, problem_);
    return std::move(schedule_);
  }

 private:
  /// A connection, with the lanes at its ends.
  struct Pipe {
    ConnectionId connection;
    LaneId sender;
    LaneId receiver;
  };
  /// The end of the last message that a block sent, for a signal to travel with.
  struct Landing {
    Rank rank;
    StepRef step;
  };
  struct BlockState {
    LaneId lane;
    Waits position;  ///< the steps that the block's next one follows
    std::map<Rank, Pipe> pipes;
    std::map<CounterId, Pipe> ports;
    Landing last_put;
    std::map<CounterId, StepRef> last_port_puts;  ///< if the block has not waited since
  };

  const Instruction& current() const { return kernels_.instructions[order_.sequence[next_]]; }
  Rank rank() const { return kernels_.rank_of(current()); }
  BlockState& block() { return blocks_[current().block]; }

  Chunks chunks_at(const Place& place) const {
    const auto first = static_cast<int>(place.first);
    const auto count = static_cast<int>(current().count);
    if (place.space == Space::packets) return {{Buffer::scratch, plain_cells_ + first, count}};
    return {{static_cast<Buffer>(place.space), first, count}};
  }

  LaneId new_lane(Rank at) { return schedule_.programs[at].lanes.add({}); }
  StepRef add_step(Rank at, LaneId lane, Step step) {
    return histories_[at].add_step(schedule_, at, lane, std::move(step));
  }

  /// What a plan with slices does outside its loops, it does once. Each such step has a lane of its
  /// own, so that no slice waits for the one before it.
  bool is_done_once() const { return sliced_ && current().turn < 0; }

  LaneId block_lane() {
    if (is_done_once()) return new_lane(rank());
    if (!block().lane.valid()) block().lane = new_lane(rank());
    return block().lane;
  }

  void add_block_step(LaneId lane, Step step) {
    step.waits.insert(step.waits.end(), block().position.begin(), block().position.end());
    block().position = {add_step(rank(), lane, std::move(step))};
    block().last_put = {};
  }

  /// Makes the block's next step wait for `steps`.
  void hold_block(const Waits& steps) {
    Waits& position = block().position;
    position.insert(position.end(), steps.begin(), steps.end());
    block().last_put = {};
    block().last_port_puts.clear();
    // In a loop, the wait also holds back the block's next turn.
    if (sliced_ && !is_done_once()) add_block_step(block_lane(), {});
  }

  Path switch_path(Rank from, Rank to) const {
    const Fabric& fabric = problem_.fabric();
    for (const LinkId link :
         fabric.links_at(node_of(schedule_, problem_, from), Direction::forward)) {
      if (fabric.link(link).to == node_of(schedule_, problem_, to)) return {link};
    }
    throw InputError("the ranks of a switch channel share no switch that reduces");
  }

  Pipe new_pipe(Rank from, LaneId sender, Rank to, bool by_dma = false) {
    const bool switched = schedule_.is_switch(from) || schedule_.is_switch(to);
    return {schedule_.connections.add({.from = from,
                                       .to = to,
                                       .path = switched ? switch_path(from, to) : Path(),
                                       .by_dma = by_dma}),
            sender,
            {}};
  }

  /// Adds the step that takes a message from `pipe` and stores it.
  StepRef land(Pipe& pipe, Chunks store) {
    const Rank to = schedule_.connections[pipe.connection].to;
    if (!pipe.receiver.valid()) pipe.receiver = new_lane(to);
    return add_step(to, pipe.receiver, {.receive = pipe.connection, .store = std::move(store)});
  }

  /// Sends `operand` on a connection of its own, and returns that. The sender's block goes on.
  Pipe send_apart(Rank from, const Waits& after, Rank to, Chunks operand, bool by_dma) {
    const Pipe pipe = new_pipe(from, new_lane(from), to, by_dma);
    add_step(from, pipe.sender,
             {.operand = std::move(operand), .send = pipe.connection, .waits = after});
    return pipe;
  }

  StepRef send_signal(Rank from, const Waits& after, Rank to) {
    Pipe pipe = send_apart(from, after, to, {}, true);
    return land(pipe, {});
  }

  /// Completes `step`, which has the data, so that the block sends that to `to`.
  void put(Step step, Rank to, Chunks store) {
    Pipe once;
    Pipe& pipe = is_done_once() ? once : block().pipes[to];
    if (!pipe.connection.valid()) pipe = new_pipe(rank(), block_lane(), to);
    step.send = pipe.connection;
    add_block_step(pipe.sender, std::move(step));
    block().last_put = {to, land(pipe, std::move(store))};
  }

  StepRef port_message(Chunks operand, Chunks store) {
    const CounterId channel = current().counter;
    const Rank to = kernels_.counters[channel].to;
    Pipe once;
    Pipe& pipe = is_done_once() ? once : block().ports[channel];
    if (!pipe.connection.valid()) pipe = new_pipe(rank(), new_lane(rank()), to, true);
    add_step(rank(), pipe.sender,
             {.operand = std::move(operand), .send = pipe.connection, .waits = block().position});
    return port_landings_[channel] = land(pipe, std::move(store));
  }

  /// Returns the steps at the receiver after which the current signal has arrived.
  Waits signal() {
    const Counter& counter = kernels_.counters[current().counter];
    if (counter.type == ChannelType::none) return block().position;
    if (counter.type == ChannelType::port) {
      const auto put = block().last_port_puts.find(current().counter);
      return {put != block().last_port_puts.end() ? put->second : port_message({}, {})};
    }
    if (block().last_put.rank == counter.to) return {block().last_put.step};
    return {send_signal(rank(), block().position, counter.to)};
  }

  /// Adds the steps that sum the sources in `home`, but returns the last if it is a local one.
  std::optional<Step> sum_into(const Place& home) {
    const Places& sources = current().sources;
    const Waits start = block().position;
    bool has_value = std::ranges::count(sources, home) > 0;
    // An empty step keeps an earlier copy from looking like the start of this sum.
    if (has_value && sources.size() > 1) add_block_step(block_lane(), {});
    std::optional<Step> last;
    for (const Place& from : sources) {
      if (from == home) continue;
      if (last) add_block_step(block_lane(), *last);
      last.reset();
      Step step{.accumulate = std::exchange(has_value, true), .store = chunks_at(home)};
      if (from.rank == rank()) {
        step.operand = chunks_at(from);
        last = std::move(step);
        continue;
      }
      // The block's time for an addition is charged to that step, and not to the message.
      const Waits asked{send_signal(rank(), start, from.rank)};
      step.receive =
          send_apart(from.rank, asked, rank(), chunks_at(from), step.accumulate).connection;
      add_block_step(block_lane(), std::move(step));
    }
    return last;
  }

  /// Sends one message for the entries of a put that follow each other to the same peer.
  void put_entries() {
    const Instruction& first = current();
    const Rank to = first.destinations.front().rank;
    Step step;
    Chunks store;
    for (;; ++next_) {
      for (const Run& run : chunks_at(current().sources.front())) append(step.operand, run);
      for (const Run& run : chunks_at(current().destinations.front())) append(store, run);
      if (next_ + 1 == order_.sequence.size()) break;
      const Instruction& more = kernels_.instructions[order_.sequence[next_ + 1]];
      if (more.block != first.block || more.count == 0 || more.op != first.op ||
          more.destinations.front().rank != to)
        break;
    }
    put(std::move(step), to, std::move(store));
  }

  void await_packets() {
    const Run run = chunks_at(current().sources.front()).front();
    Waits writers;
    for (int chunk = run.first; chunk < run.first + run.count; ++chunk)
      writers.push_back(histories_[rank()].writer(schedule_, rank(), run.buffer, chunk));
    hold_block(writers);
  }

  void move() {
    const Instruction& one = current();
    if (one.destinations.empty()) return await_packets();
    const auto home = std::ranges::find(one.destinations, rank(), &Place::rank);
    if (home == one.destinations.end() && one.destinations.size() == 1) return put_entries();
    block().last_port_puts.clear();
    const bool stored = home != one.destinations.end();
    const Chunks result = chunks_at(stored ? *home : one.sources.front());
    std::optional<Step> last = stored ? sum_into(*home) : std::nullopt;
    for (const Place& to : one.destinations) {
      if (to.rank != rank())
        put(std::exchange(last, {}).value_or(Step{.operand = result}), to.rank, chunks_at(to));
    }
    if (last) add_block_step(block_lane(), *std::move(last));
    for (const Place& to : one.destinations) {
      if (to.rank == rank() && to != *home)
        add_block_step(block_lane(), {.operand = result, .store = chunks_at(to)});
    }
  }

  /// Returns the program of a switch that reduces for this rank. The blocks take turns with
  /// several.
  Rank switch_program() {
    const Fabric& fabric = problem_.fabric();
    std::vector<NodeId> nodes;
    for (const LinkId link : fabric.links_at(problem_.node(rank()), Direction::forward)) {
      if (fabric.node(fabric.link(link).to).reduces) nodes.push_back(fabric.link(link).to);
    }
    if (nodes.empty())
      throw InputError("{} has no link to a switch that reduces",
                       fabric.node(problem_.node(rank())).id);
    const NodeId node = nodes[current().block % nodes.size()];
    auto& switches = schedule_.switches;
    if (std::ranges::count(switches, node) == 0) {
      switches.push_back(node);
      schedule_.programs.emplace_back();
      histories_.emplace_back();
    }
    return Rank(problem_.ranks() + (std::ranges::find(switches, node) - switches.begin()));
  }

  Chunks new_scratch(Rank at) {
    int& used = schedule_.programs[at].scratch_chunks;
    const auto count = static_cast<int>(current().count);
    return {{Buffer::scratch, std::exchange(used, used + count), count}};
  }

  /// Has the switch add the sources, and returns where the block has their sum.
  Chunks load_sum(Rank hub) {
    const Places& sources = current().sources;
    const Chunks total = new_scratch(hub);
    const Waits asked{send_signal(rank(), block().position, hub)};
    const LaneId adder = new_lane(hub);
    for (const Place& from : sources) {
      const Pipe pipe =
          send_apart(from.rank, {send_signal(hub, asked, from.rank)}, hub, chunks_at(from), false);
      add_step(hub, adder,
               {.receive = pipe.connection, .accumulate = from != sources.front(), .store = total});
    }
    Chunks loaded = new_scratch(rank());
    Pipe pipe = send_apart(hub, {}, rank(), total, true);
    land(pipe, loaded);
    return loaded;
  }

  // As in the kernel, a sum comes down to the block, which sends it up again to be multicast.
  void move_through_switch() {
    const Instruction& one = current();
    const Rank hub = switch_program();
    const bool sums = one.code == Opcode::switch_reduce;
    Step step{.operand = sums ? load_sum(hub) : chunks_at(one.sources.front())};
    const auto own = std::ranges::find(one.destinations, rank(), &Place::rank);
    if (own != one.destinations.end()) step.store = chunks_at(*own);
    const Chunks held = new_scratch(hub);
    put(std::move(step), hub, held);
    for (const Place& to : one.destinations) {
      if (to.rank == rank()) continue;
      Pipe pipe = send_apart(hub, {}, to.rank, held, true);
      land(pipe, chunks_at(to));
    }
  }

  void add(InstructionId id) {
    const Instruction& one = current();
    if (one.moves_data() && one.count == 0) return;
    switch (one.action) {
      case Action::sync_threads:
        return;
      case Action::signal:
        signalled_[id] = signal();
        return;
      case Action::barrier:
        // All have arrived before the first goes on, so that one tells the others' positions.
        if (!std::exchange(met_[order_.awaited[id].front()], true)) {
          for (const InstructionId other : order_.awaited[id])
            signalled_[other] = blocks_[kernels_.instructions[other].block].position;
        }
        [[fallthrough]];
      case Action::wait:
        for (const InstructionId other : order_.awaited[id]) hold_block(signalled_[other]);
        return;
      case Action::flush:
        if (const auto last = port_landings_.find(one.counter); last != port_landings_.end())
          hold_block({send_signal(kernels_.counters[one.counter].to, {last->second}, rank())});
        return;
      case Action::port_put:
        block().last_port_puts[one.counter] =
            port_message(chunks_at(one.sources.front()), chunks_at(one.destinations.front()));
        return;
      case Action::move:
        return one.uses_switch() && problem_.switches_reduce() ? move_through_switch() : move();
    }
  }

  const Problem& problem_;
  Kernels kernels_;
  Ordering order_;
  Schedule schedule_;
  bool sliced_;
  IdVector<Rank, AccessHistory> histories_;
  std::vector<BlockState> blocks_;
  IdVector<InstructionId, Waits> signalled_;
  std::map<InstructionId, bool> met_;
  std::map<CounterId, StepRef> port_landings_;
  int plain_cells_ = 0;  // scratch has the plain cells, and then the packets
  int packet_cells_ = 0;
  std::size_t next_ = 0;  // in order_.sequence
};

}  // namespace

Schedule schedule_of(const Document& plan, const Problem& problem) {
  return Importer(plan, problem).run();
}

bool is_execution_plan(const Algorithm& algorithm) {
  return algorithm.summary == plan_summary;
}

Algorithm execution_plan_algorithm(Document plan) {
  const bool switched = plan.uses(ChannelType::nvls);
  return {.name = "mscclpp",
          .summary = plan_summary,
          .collectives = {all_collectives.begin(), all_collectives.end()},
          .options = {},
          .build =
              [shared = std::make_shared<const Document>(std::move(plan))](
                  const Problem& problem, const Settings& /*settings*/) {
                plans::require_same_problem(
                    {shared->collective, shared->gpus.count(), prove(*shared)}, problem);
                require_plan_fits(*shared, problem);
                return schedule_of(*shared, problem);
              },
          .needs_reducing_switches = switched};
}

}  // namespace collsim::mscclpp
