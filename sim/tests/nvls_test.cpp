// Schedules whose switches reduce.
#include "algorithms/tests/support.hpp"
#include "algorithms/verifier.hpp"
#include "sim/compare.hpp"
#include "sim/simulate.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

using enum Collective;

TEST(Nvls, VerifiesOnAnyGroupAndStaysUnderItsBound) {
  const Fabric fabric = load_fabric("h100:3,gpus=4,nics=2");
  Random random(5);
  for (int ranks = 1; ranks <= 12; ++ranks) {
    for (const Collective collective : {allreduce, allgather, reducescatter}) {
      const Problem problem = random_problem(random, fabric, collective, ranks, ranks % 2 == 0);
      // compare verifies each schedule, and fails on a time that beats the bound.
      EXPECT_NO_THROW(
          compare(problem, {{parse_size("1GiB")}, {choose_algorithm("nvls:slices=16")}}))
          << ranks;
    }
  }
}

TEST(Nvls, TakesTheTimeOfItsFormula) {
  const Fabric fabric = load_fabric("h100:nvlink-latency=0us");
  for (const auto& [collective, buffers] :
       {std::pair(allreduce, 9.0 / 8), std::pair(reducescatter, 1.0),
        std::pair(allgather, 7.0 / 8)}) {
    const Schedule schedule =
        schedule_of("nvls", Problem(fabric, collective).with_reducing_switches());
    EXPECT_NEAR(simulate(schedule, fabric, {}, {450'000'000'000}, 256).time.count(), buffers, 0.02)
        << to_string(collective);
  }
}

TEST(Nvls, IsAnAssumptionWithABoundOfItsOwn) {
  const auto bound = [](const char* preset, bool reducing) {
    const Fabric fabric = load_fabric(preset);
    const Problem problem(fabric, allreduce);
    return compute_bound(reducing ? problem.with_reducing_switches() : problem)
        .algbw.value_or(Rate(0, 1))
        .gigabytes_per_second();
  };
  EXPECT_NEAR(bound("h100", false), 450 * 8 / 14.0, 1e-9);
  EXPECT_EQ(bound("h100", true), 450);
  EXPECT_NEAR(bound("h100:4,nics=4", true), 200 * 4 / 6.0, 1e-9);
  EXPECT_TRUE(fails_with([&] { bound("a100", true); }, "no switch of this fabric reduces"));
  const Fabric fabric = load_fabric("h100");
  const Problem problem(fabric, allreduce);
  EXPECT_TRUE(fails_with([&] { schedule_of("nvls", problem); }, "needs switches that reduce"));
  EXPECT_THROW(verify(schedule_of("nvls", problem.with_reducing_switches()), problem),
               ScheduleFault);
}

}  // namespace
}  // namespace collsim::test
