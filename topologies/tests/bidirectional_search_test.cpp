// The bidirectional search, checked against Dijkstra's search of the whole fabric.
#include "topologies/graph/bidirectional_search.hpp"

#include "topologies/graph/path_finder.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/tests/support.hpp"

namespace collsim::test {
namespace {

void expect_same_as_dijkstra(const Fabric& fabric, Random& random) {
  BidirectionalSearch::LinkCosts inverse_bandwidth;
  BidirectionalSearch::LinkCosts length;
  for (const Link& link : fabric.links()) {
    inverse_bandwidth.add(random.one_in(20) ? 1 : 1 / link.bandwidth.bytes_per_second());
    length.add(random.one_in(5) ? 2 : 1);
  }
  BidirectionalSearch search(fabric);
  PathFinder finder(fabric);
  for (int pair = 0; pair < 20; ++pair) {
    const NodeId from(random.between(0, fabric.nodes().count() - 1));
    const NodeId to(random.between(0, fabric.nodes().count() - 1));
    const double bottleneck = finder.costs_from(
        from, Direction::forward,
        [&](double cost, LinkId link) { return std::max(cost, inverse_bandwidth[link]); })[to];
    ASSERT_EQ(search.min_bottleneck(from, to, inverse_bandwidth), bottleneck);

    const auto extend = [&](double cost, LinkId link) {
      return inverse_bandwidth[link] <= bottleneck ? cost + length[link] : PathFinder::barred;
    };
    const IdVector<NodeId, double> before = finder.costs_from(from, Direction::forward, extend);
    const IdVector<NodeId, double>& after = finder.costs_from(to, Direction::backward, extend);
    std::vector<LinkId> links;
    for (const NodeId node : fabric.nodes().ids()) {
      for (const LinkId link : fabric.links_at(node, Direction::forward)) {
        if (extend(before[node], link) + after[fabric.link(link).to] == before[to])
          links.push_back(link);
      }
    }
    ASSERT_EQ(search.shortest_path_links(from, to, inverse_bandwidth, bottleneck, length), links);
  }
}

TEST(BidirectionalSearch, MatchesDijkstraOnTheWholeFabric) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Random random(seed);
    expect_same_as_dijkstra(random_fabric(random, 25), random);
  }
  Random random(0);
  for (const char* preset :
       {"a100:4", "mi250:2", "fat-tree:32,spines=4", "torus:4x4", "dragonfly"}) {
    for (int round = 0; round < 10; ++round) expect_same_as_dijkstra(load_fabric(preset), random);
  }
}

}  // namespace
}  // namespace collsim::test
