// The model of ranks that share a host, against closed forms.
#include "validation/prediction/shared_host.hpp"

#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"
#include "validation/runner/host_probes.hpp"

namespace collsim::real {
namespace {

using namespace collsim::test;

constexpr double block_bytes = 1'200'000;

/// Returns the seconds for a call, with blocks of block_bytes.
double time_on_host(const std::string& spec, Collective collective, int ranks,
                    const HostCosts& costs, int batch = 1) {
  const Fabric fabric = load_fabric("star:" + std::to_string(ranks));
  const Schedule schedule = schedule_of(spec, Problem(fabric, collective));
  return simulate_shared_host(schedule, bind_sizes(schedule, block_bytes / 4, 1),
                              ElementType::float32, costs, batch)
      .count();
}

TEST(SharedHostModel, ARanksSendsReceivesAndReductionsTakeTurnsOnTheCores) {
  for (const double cores : {4.0, 2.0, 2.5}) {
    const HostCosts costs{{}, cores, Seconds(2e-6), Seconds(1e-10), Seconds(3e-10)};
    // Each rank of a ring of 4 sends and receives 6 quarters, and reduces 3.
    const double work = (12 * (2e-6 + (1e-10 * block_bytes / 4))) + (3 * 3e-10 * block_bytes / 4);
    for (const int batch : {1, 50})
      EXPECT_NEAR(time_on_host("ring:channels=1", Collective::allreduce, 4, costs, batch),
                  work * 4 / cores, 1e-12);
  }
}

TEST(SharedHostModel, ARanksOwnBlockIsCopiedAndTheOthersAreReceivedInPlace) {
  EXPECT_NEAR(time_on_host("ring:channels=1", Collective::allgather, 4,
                           {.size = {}, .parallel_ranks = 4, .copy_byte = Seconds(1e-10)}),
              1e-10 * block_bytes, 1e-12);
}

TEST(SharedHostModel, RanksThatWaitLeaveTheCoresToTheOthers) {
  // The root sends 3 blocks, and only one receiver is busy at a time.
  const HostCosts costs{.size = {}, .parallel_ranks = 2, .move_byte = Seconds(1e-10)};
  EXPECT_NEAR(time_on_host("direct", Collective::scatter, 4, costs), 4e-10 * block_bytes, 1e-12);
  // In a batch, the last receive overlaps the next call.
  EXPECT_NEAR(time_on_host("direct", Collective::scatter, 4, costs, 9), 3e-10 * block_bytes, 1e-12);
}

TEST(SharedHostModel, TheFitFindsTheCostsBehindTheProbesAndIgnoresAnOutlier) {
  // 6 ranks on 3 cores, with 2 us for each end of a message, and 100, 60 and 40 ps for a byte.
  const auto probe = [](std::uint64_t size, int messages, double slowdown) {
    const double bytes = size > 64 ? static_cast<double>(size) : 0;
    const Seconds pair(2 * slowdown * ((2e-6 * messages) + (100e-12 * bytes)));
    return HostProbe{{size},
                     messages,
                     2 * pair,
                     2 * (pair + Seconds(60e-12 * bytes)),
                     2 * (pair + Seconds(40e-12 * bytes)),
                     pair};
  };
  const std::vector<HostCosts> fitted =
      fit_host_costs(std::vector{probe(1 << 20, 4, 1), probe(64, 1, 1), probe(1 << 20, 4, 3),
                                 probe(1 << 20, 4, 1)},
                     6);
  const HostCosts& costs = nearest_costs(fitted, {100'000});
  EXPECT_EQ(costs.size.count, 1 << 20);
  EXPECT_NEAR(costs.parallel_ranks, 3, 1e-9);
  EXPECT_NEAR(costs.per_message.count(), 2e-6, 1e-15);
  EXPECT_NEAR(costs.move_byte.count(), 100e-12, 1e-18);
  EXPECT_NEAR(costs.reduce_byte.count(), 60e-12, 1e-18);
  EXPECT_NEAR(costs.copy_byte.count(), 40e-12, 1e-18);
}

TEST(SharedHostModel, AProbeTakesAsMuchMemoryAsTheCollective) {
  const auto size = [](Collective collective, std::uint64_t elements) {
    return host_probe_size({collective, 7}, elements, ElementType::float32).count;
  };
  EXPECT_EQ(size(Collective::allreduce, 1024), 4096);
  EXPECT_EQ(size(Collective::allgather, 1024), 4 * 4096);  // the mean of 1 block and 7
  EXPECT_EQ(size(Collective::allreduce, 0), 64);
  EXPECT_EQ(size(Collective::allreduce, std::uint64_t{1} << 32U), 64 << 20);
}

}  // namespace
}  // namespace collsim::real
