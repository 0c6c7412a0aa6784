// Real runs for programs that link the library.
#pragma once

#include "base/error.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

struct LocalResult {
  Bytes size;
  Seconds time{};           ///< the median over batches of the slowest rank's time for a call
  std::uint64_t wrong = 0;  ///< wrong output elements, over all ranks
  std::string first_wrong{};
};

/// Thrown when a run fails after it has measured some sizes. `finished` holds their results.
class UnfinishedRun : public RunError {
 public:
  UnfinishedRun(const std::string& cause, std::vector<LocalResult> results)
      : RunError("{}", cause), finished(std::move(results)) {}

  std::vector<LocalResult> finished;
};

/// Verifies the algorithm's schedule, and runs it at each size over TCP on loopback, with a forked
/// process for each GPU of the fabric. Call it while this process has a single thread.
std::vector<LocalResult> run_locally(const Problem& problem, const AlgorithmChoice& choice,
                                     const std::vector<Bytes>& sizes,
                                     const JobSettings& settings = {});

}  // namespace collsim::real
