// The JSON report of `collsim run`.
#pragma once

#include "base/io/json_writer.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// Returns the report, whose fields docs/running.md lists. `fabric_name` names the fabric that the
/// schedules were made for.
Json run_report(const std::string& fabric_name, int world_size, const Job& job,
                const JobResult& result);

/// Returns the entry of `results` for the last point that was measured.
Json last_result(const Job& job, const JobResult& result);

/// Returns why the run ended early, or else describes its first wrong result. Empty if all went
/// well.
std::string failure_of(const Json& report);
/// Throws a RunError if failure_of(report) is not empty.
void require_right_results(const Json& report);

}  // namespace collsim::real
