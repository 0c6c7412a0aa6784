// Runs one rank's program on real memory, through the interpreter that the simulator uses.
#pragma once

#include "validation/runner/step_worker.hpp"

namespace collsim::real {

class Executor {
 public:
  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// One collective. Some of it may still be on the device's queue 0 when this returns.
  virtual void run() = 0;
  /// Called after the last run, by all ranks together.
  virtual void close() {}
};

/// Each step starts as soon as it can, as in a simulation. A rank with nothing to do spins for
/// `spin` before it sleeps. All that is passed must outlive the executor.
std::unique_ptr<Executor> make_streaming_executor(const RankBuffers& buffers, StepWorker& worker,
                                                  Wires& wires, Pulse& pulse, Seconds spin);

/// Every rank works out the same rounds, in each of which a lane sends at most one message.
std::unique_ptr<Executor> make_lockstep_executor(const RankBuffers& buffers, StepWorker& worker,
                                                 Backend& backend, Pulse& pulse);

}  // namespace collsim::real
