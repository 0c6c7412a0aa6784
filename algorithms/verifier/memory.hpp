#pragma once

#include <array>
#include <vector>

#include "algorithms/verifier/contributors.hpp"
#include "algorithms/verifier/history.hpp"

namespace collsim::verifier {

/// The combination of one input chunk over a set of ranks.
struct Value {
  int chunk = -1;  ///< its index in the input; -1 if undefined
  SetId from{};
};

/// What a step or a message carries. It holds each value's set of contributors.
using Values = std::vector<Value>;

/// Every rank's buffers, holding symbols in place of numbers. Each access is checked for races.
class Memory {
 public:
  Memory(const Schedule& schedule, History& history);

  // `event` must be the history's current step.
  /// Combines what `chunks` hold with `values` or, if there are none yet, puts it there.
  void take_in(Rank rank, const Chunks& chunks, Values& values, Event event);
  void write(Rank rank, const Chunks& chunks, const Values& values, Event event);
  /// Empties `values`.
  void discard(Values& values);

  void check_outputs();

 private:
  struct Cell {
    Value value;
    Event writer;
    int readers = -1;  ///< since the last write: the head of a list in reads_
  };
  struct Read {
    Event reader;
    int next;
  };

  /// An input that is apart from the output never changes, so it needs no cells.
  bool has_cells(Buffer buffer) const {
    return buffer != Buffer::input || schedule_->shape.in_place;
  }
  Cell& cell(Rank rank, Buffer buffer, int chunk);
  Value read(Rank rank, Buffer buffer, int chunk, Event event);
  void combine(Value& value, Value more, Event event);
  void require_order(Event earlier, Event event, Buffer buffer, int chunk);
  void check_size(const Value& value, Buffer buffer, int chunk, Event event) const;
  void check_output(Rank rank, int chunk, Value wanted);

  const Schedule* schedule_;
  History* history_;
  Contributors contributors_;
  IdVector<Rank, std::array<std::vector<Cell>, 3>> cells_;
  std::vector<Read> reads_;
};

}  // namespace collsim::verifier
