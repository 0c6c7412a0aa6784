// A schedule as the values that it computes, with no buffers, lanes or order.
#pragma once

#include <boost/container/small_vector.hpp>
#include <vector>

#include "algorithms/problem.hpp"
#include "algorithms/schedule.hpp"

namespace collsim::mscclpp {

using ValueId = Id<struct ValueTag>;

/// One piece of data on one rank. A piece is a run of chunks in a block that no step cuts.
struct Value {
  enum class Kind : std::uint8_t {
    input,
    transfer,    ///< of its operand from another rank
    sum,         ///< of operands on the same rank
    switch_sum,  ///< of the same piece of several ranks' inputs
    multicast,   ///< of its operand, by a switch
  };
  Kind kind = Kind::input;
  Rank rank;
  int piece = 0;  ///< in an input buffer, counted through all its blocks
  boost::container::small_vector<ValueId, 2> operands{};
  int stream = -1;  ///< a transfer's connection in the schedule
  int depth = 0;    ///< the most transfers on a way to it from an input
};

struct Dataflow {
  Shape shape;
  std::vector<int> piece_chunks;    ///< the size of each piece of a block
  bool equal_pieces = false;        ///< a piece may be stored in the place of another
  IdVector<ValueId, Value> values;  ///< each after its operands; some are needed by no output
  IdVector<Rank, std::vector<ValueId>> outputs;
};

/// `schedule` must have been verified for `problem`. Where its paths lead through other ranks,
/// those ranks forward, since the runtime's channels do not.
Dataflow dataflow_of(const Schedule& schedule, const Problem& problem);

}  // namespace collsim::mscclpp
