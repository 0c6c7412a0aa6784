#include "validation/runner/local_job.hpp"

#include "base/io/json.hpp"
#include "validation/runner/partial_report.hpp"
#include "validation/runner/run_report.hpp"
#include "validation/team/local_ranks.hpp"

namespace collsim::real {

Json run_local_job(const std::string& fabric_name, const Job& job, Rendezvous rendezvous,
                   const std::function<JobResult(const Rendezvous&, const RankHooks&)>& rank_main,
                   const std::string& partial_file) {
  const int ranks = rendezvous.launch.size;
  const PartialReport partial(fabric_name, ranks, job, partial_file);
  const auto work = [&](const Rendezvous& own) {
    const bool first = own.launch.rank == 0;
    RankHooks hooks;
    if (first) hooks.measured = [&](const JobResult& result) { partial.add_last(result); };
    const JobResult result = rank_main(own, hooks);
    return first ? report::text_of(run_report(fabric_name, ranks, job, result)) : "";
  };
  try {
    return parse_json(run_local_ranks(std::move(rendezvous), job.settings.timeout, work));
  } catch (const std::runtime_error& error) {
    if (std::optional<Json> report = partial.read(error.what())) return *std::move(report);
    throw;
  }
}

}  // namespace collsim::real
