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

  /// Runs the collective once. Some work may still be on the device's queue 0 when this returns.
  virtual void run() = 0;
  /// Called after the last run, by all ranks together.
  virtual void close() {}
};

/// Makes an executor that starts each step as soon as it can, as the simulator does. An idle rank
/// spins for `spin` before it sleeps. The arguments must outlive the executor.
std::unique_ptr<Executor> make_streaming_executor(const RankBuffers& buffers, StepWorker& worker,
                                                  Endpoints& endpoints, Heartbeat& heartbeat,
                                                  Seconds spin);

/// Makes an executor for a back end that blocks. Every rank computes the same rounds, in each of
/// which a lane sends at most one message.
std::unique_ptr<Executor> make_lockstep_executor(const RankBuffers& buffers, StepWorker& worker,
                                                 Backend& backend, Heartbeat& heartbeat);

}  // namespace collsim::real
