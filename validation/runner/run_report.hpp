#pragma once

#include "base/io/json_writer.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// docs/running.md lists the fields. `fabric_name` is that of the fabric the schedules were made
/// for.
Json run_report(const std::string& fabric_name, int world_size, const Job& job,
                const JobResult& result);

/// The entry of `results` for the last point that was measured.
Json last_result(const Job& job, const JobResult& result);

/// Why the run ended early, or else its first wrong result. Empty if all went well.
std::string failure_of(const Json& report);
/// A RunError that gives the report's failure, if it has one.
void require_right_results(const Json& report);

}  // namespace collsim::real
