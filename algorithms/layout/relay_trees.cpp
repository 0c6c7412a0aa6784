#include "algorithms/layout/relay_trees.hpp"

#include <algorithm>

#include "topologies/graph/path_finder.hpp"
#include "topologies/routing/link_loads.hpp"

namespace collsim {

std::vector<std::vector<TreeEdge>> relay_trees(const Problem& problem,
                                               const std::vector<int>& members) {
  constexpr int passes = 4;
  constexpr double hop_cost = 1e-3;  // makes the shorter of two idle paths the cheaper
  const Fabric& fabric = problem.fabric();
  IdVector<NodeId, Rank> member_at(fabric.nodes().size());
  for (const int member : members) member_at[problem.node(Rank(member))] = Rank(member);
  LinkLoads loads(fabric);
  PathFinder finder(fabric);
  // Roughly the time that a member needs to receive the data of all the trees.
  const double scale =
      static_cast<double>(members.size()) /
      std::max(1.0, fabric.bandwidth_at(problem.node(Rank(members.front())), Direction::backward)
                        .bytes_per_second());

  const auto grow = [&](Rank root) {
    std::vector<TreeEdge> tree;
    const auto extend = [&](double cost, LinkId link) {
      return member_at[fabric.link(link).to].valid() ? cost + hop_cost + loads.price(link, 1, scale)
                                                     : PathFinder::barred;
    };
    finder.search(problem.node(root), Direction::forward, extend, [&](NodeId node) {
      if (const Path path = finder.path_to(node); !path.empty()) {
        tree.push_back({member_at[fabric.link(path.back()).from], member_at[node], {path.back()}});
      }
      return false;
    });
    for (const int member : members) {
      if (!finder.reached(problem.node(Rank(member)))) tree.push_back({root, Rank(member)});
    }
    return tree;
  };

  std::vector<std::vector<TreeEdge>> trees(members.size());
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (const TreeEdge& edge : trees[i]) loads.add(edge.path, -1);
      trees[i] = grow(Rank(members[i]));
      for (const TreeEdge& edge : trees[i]) loads.add(edge.path, 1);
    }
  }
  return trees;
}

}  // namespace collsim
