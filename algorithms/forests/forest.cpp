#include "algorithms/forests/forest.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "topologies/graph/paths.hpp"

namespace collsim {
namespace {

void require_valid(bool condition, std::string_view fault) {
  if (!condition) throw RunError("the forest is not valid: {}", fault);
}

void check_tree(const Problem& problem, Direction direction, const Tree& tree) {
  IdVector<Rank, bool> reached(problem.ranks(), false);
  reached[tree.root] = true;
  for (const Branch& branch : tree.branches) {
    require_valid(reached[branch.parent] && !reached[branch.child],
                  "a branch does not extend its tree");
    reached[branch.child] = true;
    NodeId start = problem.node(branch.parent);
    NodeId end = problem.node(branch.child);
    if (direction == Direction::backward) std::swap(start, end);
    const NodeId reached_node = end_of_path(problem.fabric(), start, branch.path);
    require_valid(reached_node.valid(), "a path is broken");
    require_valid(reached_node == end, "a path leads elsewhere");
  }
  require_valid(std::ssize(tree.branches) == problem.ranks() - 1, "a tree misses a rank");
  require_valid(tree.weight > 0, "a tree has no weight");
}

}  // namespace

int Tree::height() const {
  std::vector<int> depth(branches.size() + 1, 0);
  for (const Branch& branch : branches)
    depth.at(branch.child.value) = depth.at(branch.parent.value) + 1;
  return std::ranges::max(depth);
}

int Forest::height() const {
  int tallest = 0;
  for (const Tree& tree : trees) tallest = std::max(tallest, tree.height());
  return tallest;
}

std::vector<Rank> forest_roots(const Problem& problem) {
  if (is_rooted(problem.collective())) return {problem.root()};
  std::vector<Rank> roots;
  for (const Rank rank : problem.nodes().ids()) roots.push_back(rank);
  return roots;
}

Forest reversed_forest(const Fabric& fabric, Forest forest) {
  forest.direction = opposite(forest.direction);
  for (Tree& tree : forest.trees) {
    for (Branch& branch : tree.branches) {
      std::ranges::reverse(branch.path);
      for (LinkId& link : branch.path) link = fabric.link(link).reverse;
    }
  }
  return forest;
}

Rate checked_algbw(const Problem& problem, const Forest& forest) {
  const Fabric& fabric = problem.fabric();
  std::map<Rank, TreeCount> found;
  IdVector<LinkId, Int128> load(fabric.links().size(), 0);
  for (const Tree& tree : forest.trees) {
    check_tree(problem, forest.direction, tree);
    found[tree.root] += tree.weight;
    for (const Branch& branch : tree.branches) {
      for (const LinkId link : branch.path) load[link] += tree.weight;
    }
  }
  std::map<Rank, TreeCount> wanted;
  for (const Rank root : forest_roots(problem)) wanted[root] = forest.trees_per_root;
  require_valid(found == wanted, "a root has the wrong number of trees");

  Rate tree_rate(max_bandwidth.bits_per_second, 1);
  for (const LinkId link : load.ids()) {
    if (load[link] > 0)
      tree_rate =
          std::min(tree_rate, Rate(fabric.link(link).bandwidth.bits_per_second, load[link]));
  }
  return tree_rate.times(Int128{forest.trees_per_root} * std::ssize(wanted));
}

}  // namespace collsim
