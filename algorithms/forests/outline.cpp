#include "algorithms/forests/outline.hpp"

#include <algorithm>
#include <limits>

namespace collsim {

Outline::Outline(const Tree& tree)
    : root(tree.root), weight(tree.weight), branch(tree.branches.size() + 1) {
  for (const Branch& one : tree.branches) branch[one.child] = &one;
  measure();
}

void Outline::measure() {
  depth.assign(branch.size(), 0);
  below.assign(branch.size(), 0);
  for (const Rank rank : branch.ids()) {
    for (Rank above = rank; above != root;) {
      above = branch[above]->parent;
      below[above] = std::max(below[above], ++depth[rank]);
    }
  }
}

int Outline::reach_with(Rank parent, Rank child) const {
  for (Rank above = parent; above != root; above = branch[above]->parent) {
    if (above == child) return std::numeric_limits<int>::max();
  }
  return depth[parent] + 1 + below[child];
}

Tree Outline::tree() const {
  Tree result{root, weight};
  for (const Branch* one : branch) {
    if (one != nullptr) result.branches.push_back(*one);
  }
  std::ranges::sort(result.branches, {},
                    [&](const Branch& one) { return std::pair(depth[one.child], one.child); });
  return result;
}

}  // namespace collsim
