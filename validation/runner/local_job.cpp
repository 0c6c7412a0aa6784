#include "validation/runner/local_job.hpp"

#include "validation/runner/partial_report.hpp"
#include "validation/runner/run_report.hpp"
#include "validation/team/local_ranks.hpp"

namespace collsim::real {

Json run_local_job(const std::string& fabric_name, const Job& job, Meeting meeting,
                   const std::function<JobResult(const Meeting&, const Equipment&)>& take_part,
                   const std::string& partial_file) {
  const int ranks = meeting.launch.size;
  const PartialReport partial(fabric_name, ranks, job, partial_file);
  const auto work = [&](const Meeting& own) {
    const bool first = own.launch.rank == 0;
    Equipment equipment;
    if (first) equipment.measured = [&](const JobResult& result) { partial.add_last(result); };
    const JobResult result = take_part(own, equipment);
    return first ? report::text_of(run_report(fabric_name, ranks, job, result)) : "";
  };
  try {
    return Json::parse(run_local_ranks(std::move(meeting), job.settings.timeout, work));
  } catch (const std::runtime_error& error) {
    if (std::optional<Json> report = partial.read(error.what())) return *std::move(report);
    throw;
  }
}

}  // namespace collsim::real
