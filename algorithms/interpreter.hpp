// Executes one rank's program on a transport, real or simulated. See docs/schedules.md.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// A lane runs this many slices through one step before it goes on to the next step, so that their
/// latencies overlap.
inline constexpr int slices_per_batch = 4;
/// The number of slices that a connection holds. A batch of slices corresponds to one message of
/// the verified schedule.
inline constexpr int connection_slots = schedule_slots * slices_per_batch;

/// Returns the number of slices in a batch of this schedule.
inline int batch_of(const Schedule& schedule) {
  return schedule.as_written ? 1 : slices_per_batch;
}

/// One slice of one step: the unit of work that a transport performs.
struct Operation {
  Rank rank;
  StepRef at;
  const Step* step = nullptr;  ///< valid until the operation is reported finished
  int slice = 0;
};

/// Moves and combines the data, for real or in simulation. A transport may call back into the
/// interpreter at once or later, but only from one thread.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Performs the operation, using the oldest message of its `receive` connection, and then calls
  /// Interpreter::finished. Empty messages are sent too, since messages also order steps.
  virtual void perform(const Operation& operation) = 0;
  /// Discards the connection's oldest message, which has been used. The transport must then call
  /// slot_freed on the sender's interpreter.
  virtual void release(ConnectionId connection) = 0;
};

/// Decides when each step of one rank may run. Never blocks, and uses no clock and no buffers.
class Interpreter {
 public:
  /// `schedule` must have been verified. `schedule` and `transport` must outlive the interpreter.
  Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport);
  /// Makes an interpreter for another rank, with the schedule, slices and transport of `sibling`.
  /// Siblings share one table of connection endpoints, so that thousands of them fit in memory.
  Interpreter(const Interpreter& sibling, Rank rank);

  void start();
  /// Runs the program again after done(). Early messages and occupied slots carry over.
  void restart();
  void message_arrived(ConnectionId connection);
  void slot_freed(ConnectionId connection);
  void finished(LaneId lane);

  bool done() const { return unfinished_ == 0; }
  /// Returns a line for each unfinished lane, saying what the lane waits for.
  std::vector<std::string> waiting() const;

 private:
  /// A lane's progress.
  struct Cursor {
    Step step;
    int index = 0;
    int slice = 0;
    std::int64_t operations = 0;  ///< finished so far
    LaneId first_waiter;          ///< head of the list of lanes that wait for this lane
    LaneId next_waiter;           ///< next lane in the list that this lane waits in
  };
  /// This rank's end of a connection.
  struct Endpoint {
    int messages = 0;  ///< receiver: arrived and unused; sender: sent and not released
    LaneId waiter;
  };

  struct ConnectionEnds {
    Endpoint sender;
    Endpoint receiver;
  };
  using Endpoints = IdVector<ConnectionId, ConnectionEnds>;

  Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport,
              std::shared_ptr<Endpoints> endpoints);
  void reset_cursors();
  const StepRef* unmet_wait(const Cursor& cursor) const;
  void try_lane(LaneId lane);
  void advance_cursor(LaneId lane);
  void add_messages(Endpoint& endpoint, int messages);
  void try_lanes();

  const Schedule* schedule_;
  const Program* program_;
  Rank rank_;
  int slices_;
  int batch_;
  Transport* transport_;
  IdVector<LaneId, Cursor> cursors_;
  std::shared_ptr<Endpoints> endpoints_;
  std::vector<LaneId> lanes_to_try_;
  int unfinished_ = 0;
  bool trying_lanes_ = false;
};

}  // namespace collsim
