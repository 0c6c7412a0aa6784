// Real runs for programs that link the library.
#pragma once

#include "base/error.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

struct LocalResult {
  Bytes size;
  Seconds time{};           ///< the median, for the slowest rank
  std::uint64_t wrong = 0;  ///< output elements, over all ranks
  std::string first_wrong{};
};

/// The failure of a run that had measured some of its sizes.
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
