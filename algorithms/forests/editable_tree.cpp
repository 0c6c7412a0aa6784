#include "algorithms/forests/editable_tree.hpp"

#include <algorithm>
#include <limits>

namespace collsim {

EditableTree::EditableTree(const Tree& tree)
    : root(tree.root), weight(tree.weight), branch(tree.branches.size() + 1) {
  for (const Branch& edge : tree.branches) branch[edge.child] = &edge;
  update_depths();
}

void EditableTree::update_depths() {
  depth.assign(branch.size(), 0);
  subtree_height.assign(branch.size(), 0);
  for (const Rank rank : branch.ids()) {
    for (Rank above = rank; above != root;) {
      above = branch[above]->parent;
      subtree_height[above] = std::max(subtree_height[above], ++depth[rank]);
    }
  }
}

int EditableTree::depth_if_moved(Rank parent, Rank child) const {
  for (Rank above = parent; above != root; above = branch[above]->parent) {
    if (above == child) return std::numeric_limits<int>::max();
  }
  return depth[parent] + 1 + subtree_height[child];
}

Tree EditableTree::tree() const {
  Tree result{root, weight};
  for (const Branch* edge : branch) {
    if (edge != nullptr) result.branches.push_back(*edge);
  }
  std::ranges::sort(result.branches, {},
                    [&](const Branch& edge) { return std::pair(depth[edge.child], edge.child); });
  return result;
}

}  // namespace collsim
