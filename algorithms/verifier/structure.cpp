#include "algorithms/verifier/structure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "algorithms/schedule_builder.hpp"
#include "algorithms/symmetry/folding.hpp"
#include "algorithms/traffic/matrix.hpp"

namespace collsim::verifier {
namespace {

/// How one end of a connection is used.
struct EndpointUse {
  LaneId lane;
  int messages = 0;
  int last_step = 0;
};

class StructureCheck {
 public:
  explicit StructureCheck(const Schedule& schedule)
      : schedule_(schedule),
        senders_(schedule.connections.size()),
        receivers_(schedule.connections.size()) {}

  void run() {
    for (const ConnectionId id : schedule_.connections.ids()) check_endpoints(id);
    for (const Rank rank : schedule_.programs.ids()) {
      const auto& lanes = schedule_.programs[rank].lanes;
      rank_ = rank;
      for (const Buffer buffer : {Buffer::input, Buffer::output, Buffer::scratch})
        sizes_.at(static_cast<std::size_t>(buffer)) = schedule_.buffer_chunks(rank, buffer);
      for (const LaneId lane : lanes.ids()) {
        for (at_ = {lane, 0}; at_.index < lanes[lane].size(); ++at_.index) {
          check_step(lanes[lane].step(at_.index));
        }
      }
    }
    for (const ConnectionId id : schedule_.connections.ids()) check_counts(id);
  }

 private:
  [[noreturn]] void malformed(const std::string& what) const {
    fail(Fault::malformed, "{} {}", describe(rank_, at_), what);
  }

  void check_endpoints(ConnectionId id) const {
    const Connection& connection = schedule_.connections[id];
    const auto in_group = [&](Rank rank) {
      return rank.valid() && rank.value < schedule_.shape.ranks + std::ssize(schedule_.switches);
    };
    if (!in_group(connection.from) || connection.from.value >= schedule_.programs.count() ||
        !in_group(connection.to) || connection.from == connection.to || connection.weight < 1) {
      fail(Fault::malformed,
           "connection {} must join two ranks of the group, with a positive weight", id.value);
    }
  }

  void check_counts(ConnectionId id) const {
    const Connection& connection = schedule_.connections[id];
    const EndpointUse& sender = senders_[id];
    const EndpointUse& receiver = receivers_[id];
    if (sender.messages == receiver.messages) return;
    const bool surplus = sender.messages > receiver.messages;
    const EndpointUse& unmatched = surplus ? sender : receiver;
    fail(Fault::unmatched,
         "{} has no matching {}: on channel {}, rank {} sends {} and rank {} receives {}",
         describe(surplus ? connection.from : connection.to, {unmatched.lane, unmatched.last_step}),
         surplus ? "receive" : "send", connection.channel, connection.from.value, sender.messages,
         connection.to.value, receiver.messages);
  }

  void check_chunks(const Chunks& chunks) const {
    for (const Run& run : chunks) {
      const int size = sizes_.at(static_cast<std::size_t>(run.buffer));
      if (run.first < 0 || run.count < 1 || run.first > size - run.count) {
        malformed(fmt::format("uses {} chunks from {}, but that buffer has {}", run.count,
                              describe(run.buffer, run.first), size));
      }
    }
  }

  void record_use(ConnectionId id, Rank Connection::* side,
                  IdVector<ConnectionId, EndpointUse>& ends) const {
    if (!id.valid()) return;
    if (id.value >= schedule_.connections.count() ||
        schedule_.program_of(schedule_.connections[id].*side) != rank_) {
      malformed(fmt::format("uses an end of connection {} that is not its rank's", id.value));
    }
    EndpointUse& end = ends[id];
    if (end.lane.valid() && end.lane != at_.lane) {
      malformed(fmt::format("shares a connection with lane {}, so their messages have no order",
                            end.lane.value));
    }
    end = {at_.lane, end.messages + 1, at_.index};
  }

  void check_step(const Step& step) {
    check_chunks(step.operand);
    check_chunks(step.store);
    record_use(step.send, &Connection::from, senders_);
    record_use(step.receive, &Connection::to, receivers_);
    if (!schedule_.as_written || !step.payload().empty()) {
      if ((step.inputs() > 0) != (step.send.valid() || !step.store.empty()))
        malformed("must have both a source and a destination, or neither");
      if (step.inputs() > 0 && step.payload().empty()) malformed("names no chunks");
    }
    if (step.accumulate && step.store.empty()) malformed("accumulates, but stores nothing");
    if (!step.operand.empty() && !step.store.empty() &&
        chunk_count(step.operand) != chunk_count(step.store)) {
      malformed("reads and stores different numbers of chunks");
    }
    for (const Run& run : step.store) {
      if (run.buffer == Buffer::input && !schedule_.shape.in_place)
        malformed("overwrites the input");
    }
    const auto& lanes = schedule_.programs[rank_].lanes;
    for (const StepRef& wait : step.waits) {
      if (!wait.lane.valid() || wait.lane.value >= lanes.count() || wait.index < 0 ||
          wait.index >= lanes[wait.lane].size()) {
        malformed(fmt::format("waits for {}, which does not exist", describe(rank_, wait)));
      }
    }
  }

  const Schedule& schedule_;
  IdVector<ConnectionId, EndpointUse> senders_;
  IdVector<ConnectionId, EndpointUse> receivers_;
  Rank rank_;
  std::array<int, 3> sizes_{};  // chunks in each buffer of rank_
  StepRef at_;
};

}  // namespace

std::string describe(Buffer buffer, int chunk) {
  constexpr std::array names{"input", "output", "scratch"};
  return fmt::format("{}[{}]", names.at(static_cast<std::size_t>(buffer)), chunk);
}

void check_structure(const Schedule& schedule) {
  const Shape& shape = schedule.shape;
  const Folding* folding = schedule.folding.get();
  if (folding != nullptr &&
      (folding->period() * folding->copies() != shape.ranks || is_rooted(shape.collective) ||
       shape.matrix || shape.collective == Collective::sendrecv || !schedule.switches.empty() ||
       (shape.collective == Collective::allreduce && schedule.chunks_per_block % shape.ranks != 0)))
    fail(Fault::malformed,
         "the schedule is folded by a symmetry that its collective does not have");
  if (shape.ranks < 1 ||
      schedule.programs.count() !=
          (folding != nullptr ? folding->period() : shape.ranks) + std::ssize(schedule.switches) ||
      !shape.root.valid() || shape.root.value >= shape.ranks || schedule.chunks_per_block < 1) {
    fail(Fault::malformed,
         "a schedule needs a program for each rank, a root among them, and chunks");
  }
  const auto sizes_scratch = [&](const Program& program) {
    return std::ssize(program.scratch_blocks) * schedule.chunks_per_block ==
               program.scratch_chunks &&
           std::ranges::all_of(program.scratch_blocks, [&](int block) {
             return block >= 0 && block < shape.block_count();
           });
  };
  if (shape.collective == Collective::alltoallv &&
      (!shape.matrix || shape.matrix->ranks() != shape.ranks || schedule.equal_chunks ||
       !schedule.switches.empty() || !std::ranges::all_of(schedule.programs, sizes_scratch))) {
    fail(Fault::malformed,
         "an alltoallv needs a matrix for its ranks, and a size for each block of scratch");
  }
  if (schedule.step_count() > std::numeric_limits<int>::max()) {
    fail(Fault::malformed, "the schedule has more than the limit of 2^31 steps");
  }
  StructureCheck(schedule).run();
}

void check_placement(const Schedule& schedule, const Problem& problem) {
  const Shape& shape = schedule.shape;
  if (shape.collective != problem.collective() || shape.ranks != problem.ranks() ||
      (is_rooted(shape.collective) && shape.root != problem.root())) {
    fail(Fault::malformed,
         "the schedule is for {} on {} ranks with root {}, which is not the problem",
         to_string(shape.collective), shape.ranks, shape.root.value);
  }
  if (const SharedMatrix& own = problem.shape().matrix;
      own != shape.matrix && own && own->bytes() != shape.matrix->bytes())
    fail(Fault::malformed, "the schedule is for another matrix than {}", own->name());
  const auto& links = problem.fabric().links();
  for (const NodeId node : schedule.switches) {
    if (!problem.switches_reduce() || !node.valid() ||
        node.value >= problem.fabric().nodes().count() || !problem.fabric().node(node).reduces)
      fail(Fault::malformed, "the schedule has a program for node {}, which may not reduce",
           node.value);
  }
  for (const Connection& connection : schedule.connections) {
    NodeId at = node_of(schedule, problem, connection.from);
    for (const LinkId link : connection.path) {
      const bool follows = link.valid() && link.value < links.count() && links[link].from == at;
      at = follows ? links[link].to : NodeId();
    }
    if (at != node_of(schedule, problem, connection.to)) {
      fail(Fault::malformed, "the path of channel {} does not lead from rank {} to rank {}",
           connection.channel, connection.from.value, connection.to.value);
    }
    if (!std::ranges::all_of(connection.path, [&](LinkId link) { return problem.may_use(link); })) {
      fail(Fault::malformed,
           "the path of channel {} from rank {} to rank {} takes a GPU or a NIC outside the group; "
           "allow that with Group::with_outside_relays",
           connection.channel, connection.from.value, connection.to.value);
    }
  }
}

}  // namespace collsim::verifier
