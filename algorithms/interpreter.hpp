#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "algorithms/schedule.hpp"

namespace collsim {

/// A lane takes this many slices through one step before it goes on to the next step, so that the
/// latency of one hides behind the others.
inline constexpr int slices_per_batch = 4;
/// Slices that a connection holds. A batch acts as one message of the verified schedule.
inline constexpr int connection_slots = schedule_slots * slices_per_batch;

/// One slice of one step, with all that it needs at hand.
struct Operation {
  Rank rank;
  StepRef at;
  const Step* step = nullptr;  ///< valid until the operation is reported finished
  int slice = 0;
};

/// Moves and combines the data, for real or in simulation. It may call back into the interpreter
/// at once or later, but from one thread.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Carries the operation out on the oldest message of its `receive` connection, and then calls
  /// Interpreter::finished. A message is sent even if it is empty, since it also gives order.
  virtual void perform(const Operation& operation) = 0;
  /// The connection's oldest message is used up. Its sender is due an Interpreter::slot_freed.
  virtual void release(ConnectionId connection) = 0;
};

/// Decides when each step of one rank may run. It never blocks, and knows no clock and no memory.
class Interpreter {
 public:
  /// `schedule` must have been verified. It and `transport` must outlive the interpreter.
  Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport);
  /// For another rank of `sibling`'s schedule, with its slices and its transport. The two keep
  /// their ends of connections in one table, which is what makes thousands of them affordable.
  Interpreter(const Interpreter& sibling, Rank rank);

  void start();
  /// Once done, starts over. Messages that came early, and slots still held, carry over.
  void restart();
  void message_arrived(ConnectionId connection);
  void slot_freed(ConnectionId connection);
  void finished(LaneId lane);

  bool done() const { return unfinished_ == 0; }
  /// A line for each unfinished lane that says what it waits for.
  std::vector<std::string> waiting() const;

 private:
  struct Cursor {
    Step step;
    int index = 0;
    int slice = 0;
    std::int64_t operations = 0;  ///< finished so far
    LaneId first_watcher;         ///< of the lanes that wait for this one
    LaneId next_watcher;          ///< of those that wait for the same lane as this one
  };
  /// This rank's end of a connection.
  struct Port {
    int messages = 0;  ///< arrived and unused at the receiver; unreleased at the sender
    LaneId watcher;
  };

  struct Ends {
    Port sender;
    Port receiver;
  };
  using Ports = IdVector<ConnectionId, Ends>;

  Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport,
              std::shared_ptr<Ports> ports);
  void rewind();
  const StepRef* unmet_wait(const Cursor& cursor) const;
  void try_lane(LaneId lane);
  void advance(LaneId lane);
  void change_port(Port& port, int messages);
  void drain();

  const Schedule* schedule_;
  const Program* program_;
  Rank rank_;
  int slices_;
  Transport* transport_;
  IdVector<LaneId, Cursor> cursors_;
  std::shared_ptr<Ports> ports_;
  std::vector<LaneId> to_try_;
  int unfinished_ = 0;
  bool draining_ = false;
};

}  // namespace collsim
