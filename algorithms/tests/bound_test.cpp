// Tests of the bounds, against known figures and brute force.
#include "algorithms/bound.hpp"

#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

using enum Collective;

Rate rate_of(const Problem& problem) {
  return compute_bound(problem).algbw.value_or(Rate(0, 1));
}

double gigabytes(const Fabric& fabric, Collective collective) {
  return rate_of(Problem(fabric, collective)).gigabytes_per_second();
}

Bound bound_on(const std::string& preset, Collective collective) {
  const Fabric fabric = load_fabric(preset);
  return compute_bound(any_problem(fabric, collective));
}

// The allgather figures are from ForestColl's code, broadcast from max-flow, and allreduce from
// partitions.
TEST(Bounds, MeetTheKnownFiguresToSixDigits) {
  struct Known {
    const char* preset;
    double allgather;
    double broadcast = 0;
    double allreduce = 0;
  };
  for (const Known& known : std::vector<Known>{{"a100:1", 342.857, 300, 171.429},
                                               {"a100:2", 346.667, 200, 173.333},
                                               {"a100:4", 266.667, 200, 133.333},
                                               {"a100:8", 228.571},
                                               {"a100:16", 213.333},
                                               {"mi250:1", 342.857, 300},
                                               {"mi250:2", 354.133, 256, 177.067},
                                               {"mi250:4", 341.333, 256},
                                               {"mi250:16", 273.067}}) {
    for (const Fabric& fabric :
         {load_fabric(known.preset), disguised(load_fabric(known.preset), 5)}) {
      for (const auto& [collective, figure] : {std::pair(allgather, known.allgather),
                                               {reducescatter, known.allgather},
                                               {broadcast, known.broadcast},
                                               {reduce, known.broadcast},
                                               {allreduce, known.allreduce}}) {
        if (figure == 0) continue;
        EXPECT_NEAR(gigabytes(fabric, collective), figure, 0.0005) << known.preset;
        EXPECT_TRUE(compute_bound(Problem(fabric, collective)).exact) << known.preset;
      }
    }
  }
}

/// Returns the algbw that the cut around `mask` allows, if that cut limits the collective at all.
std::optional<Rate> allowed_by(const Problem& problem, unsigned mask, Direction direction) {
  const int ranks = problem.ranks();
  const auto has = [&](NodeId node) { return (mask >> node.value & 1U) != 0; };
  const auto inside = std::ranges::count_if(problem.nodes(), has);
  if (inside == 0 || inside == ranks) return std::nullopt;
  if (is_rooted(problem.collective()) && !has(problem.node(problem.root()))) return std::nullopt;
  const Int128 bits = cut_bits(problem.fabric(), mask, direction);
  if (is_rooted(problem.collective()) || problem.collective() == allreduce) return Rate(bits, 1);
  return Rate(bits * ranks, inside * (problem.collective() == alltoall ? ranks - inside : 1));
}

Rate brute_force(const Problem& problem) {
  const bool inward = problem.collective() == reduce || problem.collective() == reducescatter;
  Rate least(Int128{1} << 100, 1);
  for (unsigned mask = 0; mask < 1U << problem.fabric().nodes().size(); ++mask) {
    least =
        std::min(least, allowed_by(problem, mask, inward ? Direction::backward : Direction::forward)
                            .value_or(least));
  }
  return least;
}

TEST(Bounds, EqualBruteForceOverAllCutsOn500RandomFabrics) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const Fabric fabric = random_fabric(random, 12, seed % 4 != 0);
    const auto gpus = static_cast<int>(fabric.gpus().size());
    for (const Collective collective : {allgather, reducescatter, broadcast, reduce}) {
      const Problem problem = random_problem(random, fabric, collective,
                                             seed % 3 == 0 ? random.between(2, gpus) : gpus);
      const Bound bound = compute_bound(problem);
      EXPECT_TRUE(bound.algbw == brute_force(problem)) << seed << " " << to_string(collective);
      unsigned mask = 0;
      for (const NodeId node : bound.cut.nodes) mask |= 1U << node.value;
      EXPECT_TRUE(bound.algbw == allowed_by(problem, mask, bound.cut.direction)) << seed;
    }
  }
}

TEST(Bounds, AllreduceAndAlltoallLieBetweenAKnownScheduleAndEveryCut) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const Fabric fabric = random_fabric(random, 9, seed % 2 == 0);
    for (const Collective collective : {allreduce, alltoall}) {
      const Problem problem(fabric, collective);
      EXPECT_FALSE(brute_force(problem) < rate_of(problem)) << seed;
    }
    const double sequential =
        1 / (1 / gigabytes(fabric, reducescatter) + 1 / gigabytes(fabric, allgather));
    EXPECT_GE(gigabytes(fabric, allreduce), sequential * (1 - 1e-12)) << seed;
    // Scattering from one rank after another is an alltoall.
    const auto ranks = static_cast<int>(fabric.gpus().size());
    double total_time = 0;
    for (int root = 0; root < ranks; ++root) {
      total_time +=
          (ranks - 1.0) / ranks /
          rate_of({fabric, Group::everyone(ranks), broadcast, Rank(root)}).gigabytes_per_second();
    }
    EXPECT_GE(gigabytes(fabric, alltoall) * total_time, 1 - 1e-12) << seed;
  }
}

TEST(Bounds, AllreduceIsNotTwiceAllgatherAndSaysWhenItMayBeLoose) {
  Fabric fabric = load_fabric("full-mesh:3");
  fabric.add_link(NodeId(0), fabric.add_node({"far"}), {gigabytes_per_second(1)});
  const Bound bound = compute_bound(Problem(fabric, allreduce));
  EXPECT_DOUBLE_EQ(gigabytes(fabric, allreduce), 1);
  EXPECT_DOUBLE_EQ(gigabytes(fabric, allgather), 4.0 / 3);
  EXPECT_TRUE(bound.exact);
  fabric.add_one_way_link(NodeId(1), NodeId(2), {gigabytes_per_second(1)});
  EXPECT_FALSE(compute_bound(Problem(fabric, allreduce)).exact);
}

// Two GPUs each joined to three others: the classic graph on which no cut is tight. 14 hops are
// needed each way over 6 links.
TEST(Bounds, AlltoallIsTighterThanAnyCutWhereBlocksTakeSeveralHops) {
  Fabric fabric;
  for (int i = 0; i < 5; ++i) fabric.add_node({std::to_string(i)});
  for (int i = 0; i < 6; ++i)
    fabric.add_link(NodeId(i % 2), NodeId(2 + (i / 2)), {gigabytes_per_second(1)});
  const Problem problem(fabric, alltoall);
  EXPECT_NEAR(gigabytes(fabric, alltoall), 5 * 6.0 / 14, 1e-6);
  EXPECT_DOUBLE_EQ(brute_force(problem).gigabytes_per_second(), 2.5);
  EXPECT_TRUE(compute_bound(problem).exact);
}

TEST(Bounds, AlltoallOnLargeFabricsNeedsNoSolver) {
  EXPECT_DOUBLE_EQ(gigabytes(load_fabric("ring:200"), alltoall), 200 * 50.0 / (100 * 100));
  EXPECT_DOUBLE_EQ(
      gigabytes(load_fabric("fat-tree:128,gpus-per-leaf=16,oversubscription=2"), alltoall),
      128 * 200.0 / (16 * 112));
}

TEST(Bounds, NameTheBottleneck) {
  EXPECT_EQ(bound_on("a100:4", allgather).description, "each host's 8 net links: 200 GB/s");
  EXPECT_EQ(bound_on("a100:2", broadcast).description, "the 8 net links out of box0: 200 GB/s");
  EXPECT_TRUE(
      contains(bound_on("mi250:1", reducescatter).description, "out of box0.gpu0 and box0.gpu1"));
  EXPECT_EQ(bound_on("a100:4", allreduce).parts.size(), 4U);
}

TEST(Bounds, OneRankHasNoneAndAnUnreachableGpuIsAnError) {
  for (const Collective collective : all_collectives)
    EXPECT_FALSE(bound_on("star:1", collective).algbw);
  Fabric fabric = load_fabric("star:2");
  fabric.add_one_way_link(NodeId(0), fabric.add_node({"sink"}), {gigabytes_per_second(3)});
  EXPECT_DOUBLE_EQ(gigabytes(fabric, broadcast), 3);
  EXPECT_TRUE(fails_with([&] { gigabytes(fabric, allgather); }, "no path leads from sink to gpu0"));
}

}  // namespace
}  // namespace collsim::test
