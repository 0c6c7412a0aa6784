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

/// Every rank's buffers, holding symbols in place of numbers. Each access is checked for races.
class Memory {
 public:
  Memory(const Schedule& schedule, History& history);

  // `event` must be the history's current step.
  std::vector<Value> read(Rank rank, const Chunks& chunks, Event event);
  void write(Rank rank, const Chunks& chunks, const std::vector<Value>& values, Event event);
  void combine(std::vector<Value>& values, const std::vector<Value>& more, Event event);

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

  Cell& cell(Rank rank, Buffer buffer, int chunk);
  void require_order(Event earlier, Event event, Buffer buffer, int chunk);
  void check_size(const Value& value, Buffer buffer, int chunk, Event event) const;
  void check_output(Rank rank, int chunk);

  const Schedule* schedule_;
  History* history_;
  Contributors contributors_;
  IdVector<Rank, std::array<std::vector<Cell>, 3>> cells_;
  std::vector<Read> reads_;
};

}  // namespace collsim::verifier
