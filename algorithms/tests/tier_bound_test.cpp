// Tests of bounds on tiered fabrics. These are too large for the flow LP, so the tier search must
// find the right cut.
#include "algorithms/bound.hpp"
#include "algorithms/tests/support.hpp"
#include "topologies/load_fabric.hpp"

namespace collsim::test {
namespace {

using enum Collective;

double bound_gigabytes(const Fabric& fabric, Collective collective) {
  return compute_bound(Problem(fabric, collective))
      .algbw.value_or(Rate(0, 1))
      .gigabytes_per_second();
}

/// Returns the alltoall algbw that a cut of `width` GB/s around `inside` of the ranks allows.
double allowed(double width, int inside, int ranks) {
  return width * ranks / inside / (ranks - inside);
}

NodeId add_node(Fabric& fabric, NodeKind kind = NodeKind::network_switch) {
  return fabric.add_node({"n" + std::to_string(fabric.nodes().size()), kind});
}

std::vector<NodeId> add_switches(Fabric& fabric, int count) {
  std::vector<NodeId> nodes(count);
  std::ranges::generate(nodes, [&] { return add_node(fabric); });
  return nodes;
}

void join(Fabric& fabric, const std::vector<NodeId>& below, const std::vector<NodeId>& above,
          double each) {
  for (const NodeId low : below) {
    for (const NodeId high : above) fabric.add_link(low, high, {gigabytes_per_second(each)});
  }
}

/// 4 pods of 3 racks of 4 boxes of 4 GPUs. A rack has a leaf for each rail, and a pod two spines.
Fabric clos(double leaf_uplink, double spine_uplink) {
  Fabric fabric;
  const std::vector<NodeId> cores = add_switches(fabric, 2);
  for (int pod = 0; pod < 4; ++pod) {
    const std::vector<NodeId> spines = add_switches(fabric, 2);
    join(fabric, spines, cores, spine_uplink);
    for (int rack = 0; rack < 3; ++rack) {
      const std::vector<NodeId> leaves = add_switches(fabric, 4);
      join(fabric, leaves, spines, leaf_uplink);
      for (int box = 0; box < 4; ++box) {
        const NodeId inside = add_node(fabric);
        for (const NodeId leaf : leaves) {
          const NodeId gpu = add_node(fabric, NodeKind::gpu);
          join(fabric, {gpu}, {inside}, 450);
          join(fabric, {gpu}, {leaf}, 50);
        }
      }
    }
  }
  return fabric;
}

TEST(TierBounds, AlltoallIsLimitedByAnOversubscribedLeaf) {
  const Fabric fabric = load_fabric("b200:128,oversubscription=2,nodes-per-leaf=4");
  EXPECT_NEAR(bound_gigabytes(fabric, alltoall), 25.806, 0.001);
  EXPECT_NEAR(bound_gigabytes(disguised(fabric, 1), alltoall), 25.806, 0.001);
  EXPECT_NEAR(bound_gigabytes(load_fabric("b200:128"), alltoall), allowed(400, 8, 1024), 1e-9);
}

// The uplinks that bind are wider than the links below them.
TEST(TierBounds, AlltoallIsLimitedByWhicheverTierIsNarrowest) {
  for (const auto& [leaf, spine, limit] : {std::tuple(100, 600, allowed(4 * 50, 4, 192)),
                                           {60, 600, allowed(8 * 60, 16, 192)},
                                           {100, 150, allowed(4 * 150, 48, 192)}}) {
    const Fabric fabric = clos(leaf, spine);
    EXPECT_NEAR(bound_gigabytes(fabric, alltoall), limit, 1e-9) << leaf << " " << spine;
    EXPECT_NEAR(bound_gigabytes(disguised(fabric, 2), alltoall), limit, 1e-9)
        << leaf << " " << spine;
  }
}

// Four pods must pass the buffer 6 times, over 4 x 240 GB/s. One pod alone would allow 240.
TEST(TierBounds, AllreduceIsLimitedByThePodsTogether) {
  Fabric fabric;
  const NodeId core = add_node(fabric);
  for (const NodeId spine : add_switches(fabric, 4)) {
    join(fabric, {spine}, {core}, 240);
    for (int box = 0; box < 4; ++box) {
      const NodeId inside = add_node(fabric);
      for (int count = 0; count < 8; ++count) {
        const NodeId gpu = add_node(fabric, NodeKind::gpu);
        join(fabric, {gpu}, {inside}, 900);
        join(fabric, {gpu}, {spine}, 50);
      }
    }
  }
  EXPECT_NEAR(bound_gigabytes(fabric, allreduce), 4 * 240 / 6.0, 1e-9);
}

/// A branch's uplink, in GB/s, and its GPUs.
using Branch = std::pair<double, int>;

int grow(Fabric& fabric, NodeId parent, int depth, Random& random, std::vector<Branch>& branches) {
  const NodeId node = add_node(fabric, depth == 0 ? NodeKind::gpu : NodeKind::network_switch);
  int gpus = depth == 0 ? 1 : 0;
  for (int child = depth == 0 ? 0 : random.between(3, 6); child > 0; --child) {
    const int below = random.one_in(8) ? random.between(0, depth - 1) : depth - 1;
    gpus += grow(fabric, node, below, random, branches);
  }
  const double uplink = gpus * (depth == 0 ? 50 : random.between(15, 60));
  join(fabric, {node}, {parent}, uplink);
  branches.emplace_back(uplink, gpus);
  return gpus;
}

// A tree has one route for each block, so its busiest link gives the exact optimum.
TEST(TierBounds, AlltoallIsTheOptimumOnUnevenTrees) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Random random(seed);
    Fabric fabric;
    const NodeId top = add_node(fabric);
    std::vector<Branch> branches;
    int ranks = 0;
    while (ranks < 200) ranks += grow(fabric, top, random.between(1, 3), random, branches);
    double optimum = 1e30;
    for (const auto& [uplink, gpus] : branches) {
      if (gpus < ranks) optimum = std::min(optimum, allowed(uplink, gpus, ranks));
    }
    EXPECT_NEAR(bound_gigabytes(disguised(fabric, seed), alltoall), optimum, 1e-9) << seed;
  }
}

}  // namespace
}  // namespace collsim::test
