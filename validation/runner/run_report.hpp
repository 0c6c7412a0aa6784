#pragma once

#include "topologies/json_writer.hpp"
#include "validation/runner/job.hpp"

namespace collsim::real {

/// docs/running.md lists the fields. `fabric_name` is that of the fabric the schedules were made
/// for.
Json run_report(const std::string& fabric_name, int world_size, const Job& job,
                const JobResult& result);

/// A RunError that names the first wrong result in a report, if there is one.
void require_right_results(const Json& report);

}  // namespace collsim::real
