#include "validation/runner/run_locally.hpp"

#include "base/error.hpp"
#include "validation/runner/local_job.hpp"
#include "validation/runner/planning.hpp"
#include "validation/runner/run_rank.hpp"
#include "validation/runner/run_report.hpp"

namespace collsim::real {

std::vector<LocalResult> run_locally(const Problem& problem, const AlgorithmChoice& choice,
                                     const std::vector<Bytes>& sizes, const JobSettings& settings) {
  if (settings.backend != "tcp" || settings.device != "cpu")
    throw InputError("the library runs only over tcp on the cpu; collsim-run has the others");
  const auto ranks = static_cast<int>(problem.fabric().gpus().size());
  if (ranks > most_local_ranks)
    throw InputError("{} ranks are above the limit of {} on one host", ranks, most_local_ranks);
  Job job{settings, problem.group(), problem.shape()};
  const auto routine = make_routine(choice.label, choice, make_schedule(choice, problem));
  for (const Bytes size : sizes)
    job.points.push_back(make_point(routine, size, choice.slices, settings));
  require_memory(job, ranks);

  const Json report = run_local_job("", job, open_rendezvous(ranks, Address::loopback()),
                                    [&](const Rendezvous& rendezvous, const RankHooks& basic) {
                                      return run_rank(job, rendezvous, basic);
                                    });
  std::vector<LocalResult> results;
  for (const Json& result : report.at("results")) {
    results.push_back({Bytes{result.at("size_bytes")},
                       Seconds(result.at("time_us").get<double>() / 1e6), result.at("wrong"),
                       result.value("first_wrong", "")});
  }
  if (report.contains("failure")) throw UnfinishedRun(failure_of(report), std::move(results));
  return results;
}

}  // namespace collsim::real
