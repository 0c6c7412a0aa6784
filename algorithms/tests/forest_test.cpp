// Tests of forest synthesis, against known figures and the bounds.
#include <map>
#include <set>

#include "algorithms/forests/synthesis.hpp"
#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

using enum Collective;

/// Checks that the trees span the ranks and returns their algbw in GB/s, sharing no code with the
/// synthesis.
double recomputed_gigabytes(const Problem& problem, const Forest& forest) {
  const Fabric& fabric = problem.fabric();
  std::map<LinkId, double> load;
  std::map<Rank, TreeCount> trees;
  for (const Tree& tree : forest.trees) {
    trees[tree.root] += tree.weight;
    std::set<NodeId> reached{problem.node(tree.root)};
    for (const Branch& branch : tree.branches) {
      Path outward = branch.path;
      if (forest.direction == Direction::backward) std::ranges::reverse(outward);
      NodeId at = fabric.far_end(outward.at(0), opposite(forest.direction));
      EXPECT_TRUE(reached.contains(at));
      for (const LinkId link : outward) {
        EXPECT_EQ(fabric.far_end(link, opposite(forest.direction)), at);
        at = fabric.far_end(link, forest.direction);
        load[link] += static_cast<double>(tree.weight);
      }
      EXPECT_TRUE(reached.insert(at).second);
    }
    EXPECT_EQ(reached, std::set<NodeId>(problem.nodes().begin(), problem.nodes().end()));
  }
  EXPECT_EQ(std::ssize(trees), is_rooted(problem.collective()) ? 1 : problem.ranks());
  for (const auto& [root, count] : trees) EXPECT_EQ(count, forest.trees_per_root);
  double tree_rate = 1e99;
  for (const auto& [link, count] : load)
    tree_rate = std::min(tree_rate, fabric.link(link).bandwidth.gigabytes_per_second() / count);
  return tree_rate * static_cast<double>(forest.trees_per_root * trees.size());
}

struct Found {
  double gigabytes;
  int height;
  TreeCount trees_per_root;
};

Found allgather_forest(const Fabric& fabric, const ForestRequest& request = {}) {
  const Problem problem(fabric, allgather);
  const Synthesis synthesis = synthesise(problem, request);
  const double gigabytes = recomputed_gigabytes(problem, synthesis.forests.at(0));
  EXPECT_NEAR(synthesis.algbw.value_or(Rate(0, 1)).gigabytes_per_second() / gigabytes, 1, 1e-12);
  return {gigabytes, synthesis.height(), synthesis.forests.at(0).trees_per_root};
}

TEST(Forests, MeetTheKnownFiguresWithShallowTreesWhateverTheNamesAndOrder) {
  for (const auto& [preset, gigabytes, height] :
       std::vector<std::tuple<std::string, double, int>>{{"a100:1", 342.857, 1},
                                                         {"a100:2", 346.667, 4},
                                                         {"a100:4", 266.667, 4},
                                                         {"a100:8", 228.571, 4},
                                                         {"mi250:1", 342.857, 10},
                                                         {"mi250:2", 354.133, 12},
                                                         {"mi250:4", 341.333, 12}}) {
    for (unsigned seed = 0; seed < 12; ++seed) {
      const Found found =
          allgather_forest(seed == 0 ? load_fabric(preset) : disguised(load_fabric(preset), seed));
      EXPECT_NEAR(found.gigabytes, gigabytes, 0.0005) << preset;
      EXPECT_LE(found.height, height) << preset << " " << seed;
    }
  }
}

TEST(Forests, MeetTheKnownFiguresForAFixedNumberOfTrees) {
  for (const auto& [preset, trees, gigabytes] :
       std::vector<std::tuple<std::string, int, double>>{{"mi250:2", 1, 320},
                                                         {"mi250:2", 2, 341.333},
                                                         {"mi250:2", 3, 342.857},
                                                         {"mi250:2", 4, 341.333},
                                                         {"mi250:2", 5, 347.826},
                                                         {"a100:2", 1, 342.857}}) {
    const Fabric fabric = load_fabric(preset);
    const Found found = allgather_forest(fabric, {trees});
    EXPECT_NEAR(found.gigabytes, gigabytes, 0.0005);
    EXPECT_EQ(found.trees_per_root, trees);
    EXPECT_NEAR(forest_bound(Problem(fabric, allgather), trees)
                    .algbw.value_or(Rate(0, 1))
                    .gigabytes_per_second(),
                gigabytes, 0.0005);
  }
}

TEST(Forests, UnequalBoxesGetShallowTreesToo) {
  for (const std::vector<int>& sizes :
       std::vector<std::vector<int>>{{8, 4}, {8, 8, 4}, {8, 6, 3, 5}, {2, 8, 1}, {8, 8, 8, 7}}) {
    const Fabric fabric = disguised(boxes_of(sizes), 1);
    const Found found = allgather_forest(fabric);
    EXPECT_NEAR(
        found.gigabytes,
        compute_bound(Problem(fabric, allgather)).algbw.value_or(Rate(0, 1)).gigabytes_per_second(),
        1e-9);
    EXPECT_LE(found.height, 4) << sizes.size() << " boxes, the last of " << sizes.back();
  }
}

// bound_test.cpp checks the bound against brute force on these fabrics.
TEST(Forests, MeetTheBoundOnRandomFabrics) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    Fabric fabric = random_fabric(random, seed < 380 ? 12 : 40, false);
    if (seed % 2 == 0) {  // a one-way loop keeps each node's bandwidth in and out equal
      const int loop = random.between(2, fabric.nodes().count());
      for (int i = 0; i < loop; ++i)
        fabric.add_one_way_link(NodeId(i), NodeId((i + 1) % loop), {gigabytes_per_second(17.3)});
    }
    const auto gpus = static_cast<int>(fabric.gpus().size());
    for (const Collective collective : {allgather, reducescatter, broadcast, reduce}) {
      const Problem problem = random_problem(random, fabric, collective,
                                             seed % 3 == 0 ? random.between(2, gpus) : gpus);
      const Rate bound = compute_bound(problem).algbw.value_or(Rate(0, 1));
      const Synthesis synthesis = synthesise(problem, {});
      EXPECT_TRUE(synthesis.algbw == bound) << seed << " " << to_string(collective);
      EXPECT_NEAR(
          recomputed_gigabytes(problem, synthesis.forests.at(0)) / bound.gigabytes_per_second(), 1,
          1e-12)
          << seed;
      if (seed % 2 == 0) continue;
      const TreeCount trees = random.between(1, 4);
      EXPECT_TRUE(synthesise(problem, {trees}).algbw == forest_bound(problem, trees).algbw) << seed;
    }
  }
}

TEST(Forests, AreValidWhereSwitchesAreUnbalanced) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Fabric fabric = random_fabric(random, 10);
    const double bound =
        compute_bound(Problem(fabric, allgather)).algbw.value_or(Rate(0, 1)).gigabytes_per_second();
    EXPECT_LE(allgather_forest(fabric).gigabytes, bound * (1 + 1e-12)) << seed;
  }
  // The cuts allow 10 GB/s to each of two GPUs, but the switch cannot make a second copy.
  Fabric fork;
  const NodeId root = fork.add_node({"root"});
  const NodeId hub = fork.add_node({"hub", NodeKind::network_switch});
  fork.add_one_way_link(root, hub, {gigabytes_per_second(10)});
  for (const char* leaf : {"a", "b"})
    fork.add_one_way_link(hub, fork.add_node({leaf}), {gigabytes_per_second(10)});
  const Synthesis synthesis = synthesise(Problem(fork, broadcast), {});
  EXPECT_TRUE(synthesis.limit == Rate(80'000'000'000, 1));
  EXPECT_TRUE(synthesis.algbw == Rate(40'000'000'000, 1));
  EXPECT_FALSE(compute_bound(Problem(fork, broadcast)).attainable);
}

TEST(Forests, AHeightLimitIsKeptAndCostsBandwidth) {
  const Fabric boxes = load_fabric("a100:2");
  // At height 1, each of 8 shards crosses the network 8 times, over 200 GB/s.
  EXPECT_NEAR(allgather_forest(boxes, {.max_height = 1}).gigabytes, 16 * 200.0 / 64, 1e-9);
  EXPECT_NEAR(allgather_forest(boxes, {.max_height = 2}).gigabytes, 346.667, 0.0005);
  for (unsigned seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const int limit = random.between(1, 3);
    EXPECT_LE(
        allgather_forest(random_fabric(random, 12, seed % 2 == 0), {.max_height = limit}).height,
        limit);
  }
}

TEST(Forests, ABroadcastOnOneSwitchScattersAndFansOut) {
  for (const char* preset : {"a100:1", "star:16"}) {
    const Fabric fabric = load_fabric(preset);
    const Synthesis synthesis = synthesise(Problem(fabric, broadcast), {});
    EXPECT_TRUE(synthesis.algbw == synthesis.limit);
    EXPECT_EQ(synthesis.height(), 2);
  }
}

TEST(Forests, TheAllreduceBoundAllowsForOverlap) {
  Fabric fabric = load_fabric("star:2,bandwidth=100GB/s");
  fabric.add_link(fabric.add_node({"slow"}), fabric.find("switch0"), {gigabytes_per_second(10)});
  const Bound bound = forest_bound(Problem(fabric, allreduce), 1);
  EXPECT_TRUE(bound.algbw == Rate(80'000'000'000, 1));
  EXPECT_FALSE(bound.exact);
}

TEST(Forests, TheCheckRefusesBrokenTrees) {
  const Fabric fabric = load_fabric("star:4");
  const Problem problem(fabric, allgather);
  const auto broken = [&](const auto& damage, const char* words) {
    Forest forest = synthesise(problem, {}).forests.at(0);
    damage(forest.trees.back());
    return fails_with<RunError>([&] { checked_algbw(problem, forest); }, words);
  };
  EXPECT_TRUE(broken([](Tree& tree) { tree.branches.pop_back(); }, "misses a rank"));
  EXPECT_TRUE(broken([](Tree& tree) { tree.branches.back().path.pop_back(); }, "leads elsewhere"));
  EXPECT_TRUE(broken([](Tree& tree) { ++tree.weight; }, "wrong number"));
}

}  // namespace
}  // namespace collsim::test
