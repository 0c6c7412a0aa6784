// The notation that most algorithms are written in: which chunks go from which rank to which.
// Buffers, lanes, waits, connections and paths are worked out from it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim {

/// Adjacent chunks of the collective as a whole, wherever they are held. Block b has chunks from
/// b * chunks_per_block. In allgather and reducescatter it belongs to rank b; in alltoall it goes
/// from rank b / N to rank b % N.
struct Span {
  int first = 0;
  int count = 1;
};
using Spans = std::vector<Span>;

using StreamId = Id<struct StreamTag>;

/// Moves with connections and lanes of their own, such as one tree or one round.
struct Stream {
  /// Streams of one round are routed together. Those with none are busy throughout.
  std::optional<int> round{};
  /// How many peers a rank sends to at once; 0 for all.
  int sends_at_once = 0;
  int weight = 1;
  /// Whether a rank sends only once it is through with the stream before, even data that it has.
  bool in_turn = false;
};

/// One message.
struct Move {
  StreamId stream;
  Rank from;
  Rank to;
  Spans chunks;
  Path path{};  ///< empty leaves it to the router
};

/// Moves in an order in which they could run one at a time.
class Plan {
 public:
  explicit Plan(int chunks_per_block) : chunks_per_block_(chunks_per_block) {}
  /// A plan in which Span{r} is rank r's shard: its block, or its Nth of the only block.
  static Plan sharded(const Shape& shape) { return Plan(shape.ranks / shape.blocks()); }

  StreamId stream(Stream stream = {}) { return streams_.add(stream); }
  /// A move from a rank to itself, or of no chunks, is dropped. An InputError once the plan is
  /// too large to build.
  void move(StreamId stream, Rank from, Rank to, Spans chunks, Path path = {});

  /// The same moves from last to first, each from its receiver to its sender. A path is retraced
  /// where its links are duplex.
  Plan reversed(const Fabric& fabric) const;

  int chunks_per_block() const { return chunks_per_block_; }
  const IdVector<StreamId, Stream>& streams() const { return streams_; }
  const std::vector<Move>& moves() const { return moves_; }

 private:
  int chunks_per_block_;
  IdVector<StreamId, Stream> streams_;
  std::vector<Move> moves_;
  std::int64_t chunks_moved_ = 0;
};

/// The chunks of an alltoall, with one to a block, that go from `from` to `to`.
inline Span alltoall_chunk(const Shape& shape, Rank from, Rank to) {
  return {(from.value * shape.ranks) + to.value};
}

/// Runs `reductions`, whose receivers combine what they get with what they hold, and then
/// `copies`, whose receivers replace it.
Schedule build_schedule(const Problem& problem, const Plan& reductions, const Plan& copies);

/// `spread` takes each chunk from one rank to each of the others once. That is an allgather, a
/// broadcast or, with other chunks, an alltoall. Run backwards it reduces each chunk onto that
/// rank, which is a reducescatter or a reduce. An allreduce does both.
Schedule build_schedule(const Problem& problem, const Plan& spread);

}  // namespace collsim
