#pragma once

#include "validation/backends/backend.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// What a rank works with.
struct Equipment {
  std::function<std::unique_ptr<Device>(int local_rank)> device = [](int /*local_rank*/) {
    return make_host_device();
  };
  std::function<std::unique_ptr<Backend>(const Member&)> backend = [](const Member& member) {
    return make_tcp_backend(member);
  };
  std::function<void(int done, int total)> progress{};  ///< called on rank 0 only
  /// Called each time a point has been added to the result.
  std::function<void(const JobResult&)> measured{};
  Team::Reporter failed{};
};

/// Joins the other ranks and runs the job with them. If it goes wrong on any, all of them throw.
JobResult run_rank(const Job& job, const Meeting& meeting, const Equipment& equipment);

/// An InputError if the buffers of this many ranks cannot fit in this host's memory.
void require_memory(const Job& job, int local_ranks);

}  // namespace collsim::real
