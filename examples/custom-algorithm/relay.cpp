// An algorithm of one's own: verified, simulated, and then run on real processes.
#include <collsim/collsim.hpp>

using namespace collsim;

namespace {

// Each shard is handed on round the ranks. Run backwards, the same moves reduce it.
// On a star (N ranks, size M, bandwidth B, latency a), allreduce takes 2 (N-1) (a + M/(N B)).
Schedule relay(const Problem& problem, const Settings& /*settings*/) {
  const Shape& shape = problem.shape();
  Plan plan = Plan::sharded(shape);  // chunk r is rank r's shard
  const StreamId stream = plan.stream();
  for (int hop = 0; hop + 1 < shape.ranks; ++hop) {
    for (int shard = 0; shard < shape.ranks; ++shard)
      plan.move(stream, shape.wrap(shard + hop), shape.wrap(shard + hop + 1), {{shard}});
  }
  return build_schedule(problem, plan);
}

}  // namespace

int main(int argc, char** argv) try {
  using enum Collective;
  const Algorithm algorithm{"relay", "hands shards on", {allreduce, allgather}, {}, relay};
  const AlgorithmChoice choice = configure(algorithm, "relay:slices=1");
  const Fabric fabric = load_fabric(argc > 1 ? argv[1] : "star:4");
  const Problem problem(fabric, allreduce);
  const std::vector<Bytes> sizes = parse_sizes("4MiB");

  const Schedule schedule = relay(problem, choice.settings);
  verify(schedule, problem);  // throws a ScheduleFault that names the step
  fmt::print("verified:  {} steps on {} ranks\n", schedule.step_count(), problem.ranks());

  for (const Result& result :
       compare(problem, {sizes, {choice, choose_algorithm("tree")}}).results) {
    fmt::print("simulated: {} takes {:.1f} us, at {:.0f}% of the bound\n", result.algorithm,
               microseconds(result.time), 100 * result.fraction_of_bound.value_or(0));
  }

  const real::LocalResult run = real::run_locally(problem, choice, sizes).front();
  fmt::print("ran:       {:.0f} us over TCP, with {} wrong elements\n", microseconds(run.time),
             run.wrong);
  return run.wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "relay: {}\n", error.what());
  return 1;
}
