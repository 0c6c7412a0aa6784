#pragma once

#include "base/io/json_reader.hpp"
#include "validation/runner/run_rank.hpp"

namespace collsim::real {

/// Forks the ranks of an open meeting, and returns the run's report. Each calls `take_part`, which
/// may add to the equipment before it calls run_rank. If the job fails, the report has the points
/// that were measured and the `failure`; if there are none, this throws. The report so far is
/// kept in any `partial_file`.
Json run_local_job(const std::string& fabric_name, const Job& job, Meeting meeting,
                   const std::function<JobResult(const Meeting&, const Equipment&)>& take_part,
                   const std::string& partial_file = "");

}  // namespace collsim::real
