// Maximum flow, routing, and the detection of boxes.
#include <map>

#include "topologies/graph/clusters.hpp"
#include "topologies/graph/min_cut.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/routing/link_loads.hpp"
#include "topologies/routing/routing.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

Path route_one(const Fabric& fabric, const std::string& from, const std::string& to) {
  return Router(fabric).route(std::vector<Demand>{{fabric.find(from), fabric.find(to)}}).front();
}

TEST(MaxFlow, RepeatedQueriesMatchTheBruteForceMinimumCut) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Fabric fabric = random_fabric(random, 9);
    MaxFlow flow(fabric, Direction::forward);
    for (int sink = 1; sink < fabric.nodes().count(); ++sink) {
      std::int64_t least = MaxFlow::unlimited;
      for (unsigned mask = 1; mask < 1U << fabric.nodes().size(); mask += 2) {
        if ((mask >> sink & 1U) == 0)
          least = std::min(least, cut_bits(fabric, mask, Direction::forward));
      }
      EXPECT_EQ(flow.solve(NodeId(0), NodeId(sink)), least) << seed;
      EXPECT_EQ(flow.solve(NodeId(0), NodeId(sink), 5), 5) << seed;
    }
  }
}

TEST(Routing, TakesAWidePathBeforeAShortOne) {
  EXPECT_EQ(route_one(load_fabric("mi250"), "box0.gpu1", "box0.gpu5").size(), 3U);
  EXPECT_EQ(route_one(load_fabric("mi250"), "box0.gpu0", "box0.gpu1").size(), 1U);
}

TEST(Routing, RelaysThroughAGpuOnlyWhereItMust) {
  const Fabric fabric = load_fabric("a100:2");
  EXPECT_EQ(route_one(fabric, "box0.gpu0", "box1.gpu2").size(), 4U);
  EXPECT_EQ(route_one(fabric, "box0.gpu0", "box1.gpu1").size(), 6U);
}

TEST(Routing, FollowsOneWayLinks) {
  Fabric fabric;
  const NodeId a = fabric.add_node({"a"});
  fabric.add_one_way_link(a, fabric.add_node({"b"}), {Bandwidth{8}});
  EXPECT_EQ(route_one(fabric, "a", "b").size(), 1U);
  EXPECT_TRUE(fails_with([&] { route_one(fabric, "b", "a"); }, "no path leads from b to a"));
}

TEST(Routing, SpreadsOverParallelLinksSpinesAndNics) {
  const auto busiest = [](const Fabric& fabric, const std::vector<Demand>& demands) {
    LinkLoads loads(fabric);
    for (const Path& path : Router(fabric).route(demands)) loads.add(path, 25e9);
    return loads.busiest();
  };
  Fabric pair = load_fabric("ring:2");
  pair.add_link(NodeId(0), NodeId(1), {gigabytes_per_second(25), Seconds(1e-6)});
  EXPECT_DOUBLE_EQ(busiest(pair, {{NodeId(0), NodeId(1)}, {NodeId(0), NodeId(1)}}), 1);

  std::vector<Demand> shift;
  shift.reserve(16);
  for (int i = 0; i < 16; ++i) shift.push_back({NodeId(i), NodeId((i + 4) % 16)});
  EXPECT_DOUBLE_EQ(busiest(load_fabric("fat-tree:spines=4"), shift), 1);

  const Fabric boxes = load_fabric("a100:2");
  std::vector<Demand> fan_out;
  for (int i = 8; i < 16; ++i) fan_out.push_back({boxes.gpus()[0], boxes.gpus()[i]});
  EXPECT_DOUBLE_EQ(busiest(boxes, fan_out), 1);
}

TEST(Clusters, FindsBoxesFromTheGraphAlone) {
  const Fabric unequal = boxes_of({3, 1, 2}, false);
  EXPECT_EQ(find_boxes(unequal, unequal.gpus()), (Parts{{0, 1, 2}, {3}, {4, 5}}));
  const Fabric mi250 = disguised(load_fabric("mi250:3"), 1);
  EXPECT_EQ(find_boxes(mi250, mi250.gpus()).size(), 3U);
  const Fabric star = load_fabric("star:3");
  EXPECT_EQ(find_boxes(star, star.gpus()), (Parts{{0}, {1}, {2}}));
}

}  // namespace
}  // namespace collsim::test
