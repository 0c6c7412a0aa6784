// Runs a job on forked ranks, and reports what was measured even if a rank fails.
#pragma once

#include "base/io/json_reader.hpp"
#include "validation/runner/run_rank.hpp"

namespace collsim::real {

/// Forks the ranks, and returns the run's report. `rendezvous` comes from open_rendezvous. Each
/// rank calls `rank_main`, which may add to the hooks before it calls run_rank. If the job fails,
/// the report has the points that were measured and a `failure`; if none were measured, this
/// throws. The report so far is kept in `partial_file`, if that is given.
Json run_local_job(const std::string& fabric_name, const Job& job, Rendezvous rendezvous,
                   const std::function<JobResult(const Rendezvous&, const RankHooks&)>& rank_main,
                   const std::string& partial_file = "");

}  // namespace collsim::real
