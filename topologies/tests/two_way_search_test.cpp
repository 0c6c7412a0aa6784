// The bidirectional search, checked against Dijkstra's search of the whole fabric.
#include "topologies/graph/two_way_search.hpp"

#include "topologies/graph/path_finder.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

void expect_same_as_one_way(const Fabric& fabric, Random& random) {
  TwoWaySearch::LinkCosts slowness;
  TwoWaySearch::LinkCosts length;
  for (const Link& link : fabric.links()) {
    slowness.add(random.one_in(20) ? 1 : 1 / link.bandwidth.bytes_per_second());
    length.add(random.one_in(5) ? 2 : 1);
  }
  TwoWaySearch search(fabric);
  PathFinder finder(fabric);
  for (int pair = 0; pair < 20; ++pair) {
    const NodeId from(random.between(0, fabric.nodes().count() - 1));
    const NodeId to(random.between(0, fabric.nodes().count() - 1));
    const double slowest = finder.costs_from(
        from, Direction::forward,
        [&](double cost, LinkId link) { return std::max(cost, slowness[link]); })[to];
    ASSERT_EQ(search.least_slowness(from, to, slowness), slowest);

    const auto extend = [&](double cost, LinkId link) {
      return slowness[link] <= slowest ? cost + length[link] : PathFinder::barred;
    };
    const IdVector<NodeId, double> before = finder.costs_from(from, Direction::forward, extend);
    const IdVector<NodeId, double>& after = finder.costs_from(to, Direction::backward, extend);
    std::vector<LinkId> ways;
    for (const NodeId node : fabric.nodes().ids()) {
      for (const LinkId link : fabric.links_at(node, Direction::forward)) {
        if (extend(before[node], link) + after[fabric.link(link).to] == before[to])
          ways.push_back(link);
      }
    }
    ASSERT_EQ(search.shortest_ways(from, to, slowness, slowest, length), ways);
  }
}

TEST(TwoWaySearch, FindsWhatASearchOfTheWholeFabricDoes) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Random random(seed);
    expect_same_as_one_way(random_fabric(random, 25), random);
  }
  Random random(0);
  for (const char* preset :
       {"a100:4", "mi250:2", "fat-tree:32,spines=4", "torus:4x4", "dragonfly"}) {
    for (int round = 0; round < 10; ++round) expect_same_as_one_way(load_fabric(preset), random);
  }
}

}  // namespace
}  // namespace collsim::test
