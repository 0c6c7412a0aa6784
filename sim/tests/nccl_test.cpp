// Tests the closed-form model of NCCL against the simulator, and schedules whose switches reduce.
#include <fmt/format.h>
#include "algorithms/tests/support.hpp"

#include "algorithms/verifier.hpp"
#include "sim/compare.hpp"
#include "sim/nccl/model.hpp"
#include "sim/nccl/protocols.hpp"
#include "sim/simulate.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

using enum Collective;

/// The default costs, without the terms that the simulator does not model.
NcclCosts shared_costs(const NcclLayout& layout) {
  NcclCosts costs = default_nccl_costs(layout.generation);
  add_default_classes(costs, layout);
  costs.crowding = costs.ll_crowding = costs.drain = 0;
  costs.copy_rate = costs.channel_rate = costs.ll128_channel_rate = 1e9;
  for (auto& [name, link] : costs.classes) link.overlap = 0;
  return costs;
}

struct AgreementCase {
  const char* preset;
  const char* spec;
  Collective collective;
  NcclMethod method;
  const char* size;
  int slices;
  double tolerance;
};

TEST(NcclModel, AgreesWithTheSimulator) {
  using enum NcclAlgorithm;
  std::vector<AgreementCase> all{
      {"a100:8,gpus=4,nics=2",
       "double-binary-tree",
       allreduce,
       {tree, Protocol::simple},
       "64GiB",
       256,
       0.1},
      {"a100:2", "double-binary-tree", allreduce, {tree, Protocol::simple}, "64GiB", 256, 0.15},
      {"h100", "nvls", allreduce, {nvls, Protocol::simple}, "16GiB", 256, 0.03},
      {"a100:4,gpus=4,nics=2,planes=1",
       "direct",
       alltoall,
       {pairs, Protocol::simple},
       "4GiB",
       1,
       0.03},
      {"dgx1", "ring", broadcast, {ring, Protocol::simple}, "16GiB", 256, 0.05}};
  for (const char* preset : {"a100", "dgx1", "h100:5,gpus=1", "a100:16,gpus=4,nics=2"}) {
    for (const Protocol protocol : all_protocols) {
      for (const char* size : {"4KiB", "16MiB", "4GiB"}) {
        for (const Collective collective : {allreduce, allgather})
          all.push_back({preset, "ring", collective, {ring, protocol}, size, 1, 0.08});
      }
    }
  }
  std::map<std::string, Schedule> schedules;
  std::map<std::string, NcclLayout> layouts;
  for (const AgreementCase& one : all) {
    const Fabric fabric = load_fabric(one.preset);
    const Problem plain(fabric, one.collective);
    if (!layouts.contains(one.preset)) layouts[one.preset] = find_layout(plain);
    const std::string key =
        fmt::format("{} {} {}", one.preset, one.spec, to_string(one.collective));
    if (!schedules.contains(key))
      schedules[key] = schedule_of(
          one.spec, one.method.algorithm == nvls ? plain.with_reducing_switches() : plain);
    NcclCosts costs = shared_costs(layouts[one.preset]);
    for (auto& [name, link] : costs.classes) link.tree_share = link.pairs_share = 1;
    const Profile profile = with_protocols({.nccl = std::make_shared<NcclCosts>(costs)}, fabric);
    const Profile& protocol_costs = *std::ranges::find(
        profile.protocols, one.method.algorithm == nvls ? "nvls" : to_string(one.method.protocol),
        &Profile::name);
    const Bytes size = parse_size(one.size);
    EXPECT_NEAR(predict(layouts[one.preset], costs, {one.collective, size}, one.method).time /
                    simulate(schedules[key], fabric, protocol_costs, size, one.slices).time,
                1, one.tolerance)
        << key << " " << to_string(one.method) << " " << one.size;
  }
}

TEST(NcclModel, KeepsToNvlinkAndFindsTheNics) {
  const Fabric fabric =
      load_fabric(COLLSIM_SOURCE_DIR "/examples/host.xml", {.network = {.nodes = 3, .nics = 4}});
  const NcclLayout layout = find_layout(Problem(fabric, allreduce));
  EXPECT_EQ(layout.boxes, 3);
  EXPECT_NEAR(layout.inside.value_or(Tier{}).rate, 450, 1e-6);
  EXPECT_EQ(layout.across.value_or(Tier{}).rate, 200);
  EXPECT_EQ(layout.across.value_or(Tier{}).ports, 4);
  EXPECT_TRUE(layout.nvls);
}

TEST(NcclModel, RealGpusDefaultToItAndIdealStaysFree) {
  const Fabric fabric = load_fabric("a100");
  EXPECT_EQ(default_profile(load_fabric("star")).name, "ideal");
  EXPECT_FALSE(resolve_profile("ideal", fabric).has_plain_costs());
  const CompareRequest request{
      parse_sizes("1KiB,1GiB"), {choose_algorithm("ring")}, default_profile(fabric)};
  const Comparison comparison = compare(Problem(fabric, allreduce), request);
  EXPECT_EQ(request.profile.under(comparison.results[0].timing.protocol).name, "ll");
  EXPECT_EQ(request.profile.under(comparison.results[1].timing.protocol).name, "simple");
  const Job job = job_of(comparison, 0);
  EXPECT_EQ(simulate_together({&job, 1}, fabric, request.profile, false).jobs[0].time,
            comparison.results[0].time);
}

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
  EXPECT_TRUE(fails_with([&] { schedule_of("nvls", problem); }, "can only be simulated"));
  EXPECT_THROW(verify(schedule_of("nvls", problem.with_reducing_switches()), problem),
               ScheduleFault);
}

}  // namespace
}  // namespace collsim::test
