// The work of one rank, from joining the others to the last measurement.
#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// How a rank makes its device and back end, and whom it tells of its progress.
struct RankHooks {
  std::function<std::unique_ptr<Device>(int local_rank)> device = [](int /*local_rank*/) {
    return make_host_device();
  };
  std::function<std::unique_ptr<Backend>(const RankContext&)> backend =
      [](const RankContext& context) { return make_tcp_backend(context); };
  std::function<void(int done, int total)> progress{};  ///< called on rank 0 only
  /// Called each time a point has been added to the result.
  std::function<void(const JobResult&)> measured{};
  Team::FailureCallback failed{};
};

/// Joins the other ranks and runs the job with them. If any rank fails, all of them throw.
JobResult run_rank(const Job& job, const Rendezvous& rendezvous, const RankHooks& hooks);

/// Throws an InputError if the buffers of `local_ranks` ranks cannot fit in this host's memory.
void require_memory(const Job& job, int local_ranks);

}  // namespace collsim::real
