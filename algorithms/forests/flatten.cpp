// Two trees can swap their branches into one rank without changing any link's load. So each of the
// tallest trees looks for a swap that lifts its deepest part and leaves the other tree below the
// maximum height. If the two weights differ, the heavier tree splits.
#include "algorithms/forests/flatten.hpp"

#include <algorithm>
#include <optional>

#include "algorithms/forests/editable_tree.hpp"

namespace collsim::forests {
namespace {

class Flattener {
 public:
  Flattener(const Forest& forest, TreeCapacities capacity)
      : capacity_(std::move(capacity)), parents_(forest.trees.front().branches.size() + 1) {
    for (const Tree& tree : forest.trees) {
      add(EditableTree(tree));
      for (const Branch& branch : tree.branches) {
        for (const LinkId link : branch.path) capacity_[link] -= tree.weight;
      }
    }
    max_shapes_ = (4 * trees_.size()) + 64;
  }

  /// Tries to bring every tree below `height`, and returns true on success.
  bool lower_from(int height) {
    for (bool progress = true; progress;) {
      progress = false;
      bool done = true;
      for (std::size_t i = 0; i < trees_.size(); ++i) {
        while (trees_[i].height() >= height && lift_subtree(i, height)) progress = true;
        done = done && trees_[i].height() < height;
      }
      if (done) return true;
    }
    return false;
  }

  const std::vector<EditableTree>& trees() const { return trees_; }

 private:
  struct BranchSwap {
    std::size_t partner;
    Rank rank;
    bool spare;  ///< the partner's path can carry both trees, so the partner keeps it
  };

  void add(EditableTree tree) {
    for (const Rank rank : parents_.ids())
      parents_[rank].push_back(rank == tree.root ? rank : tree.branch[rank]->parent);
    trees_.push_back(std::move(tree));
  }

  std::optional<BranchSwap> best_swap(const EditableTree& tall, int height) {
    std::optional<BranchSwap> best;
    std::tuple<bool, int, int> least;
    for (const Rank rank : tall.branch.ids()) {
      if (rank == tall.root || tall.depth[rank] + tall.subtree_height[rank] < height) continue;
      work_ += trees_.size();
      for (std::size_t i = 0; i < trees_.size(); ++i) {
        if (tall.depth[parents_[rank][i]] + 1 >= tall.depth[rank]) continue;
        const EditableTree& other = trees_[i];
        const Branch* offered = other.branch[rank];
        const bool spare = std::ranges::all_of(
            offered->path, [&](LinkId link) { return capacity_[link] >= tall.weight; });
        const int theirs = spare ? 0 : other.depth_if_moved(tall.branch[rank]->parent, rank);
        if (theirs >= height) continue;
        const int ours = tall.depth[offered->parent] + 1 + tall.subtree_height[rank];
        const bool splits = !spare && other.weight != tall.weight;
        const std::tuple cost(!spare && other.weight < tall.weight,
                              std::max(ours, theirs) + (splits ? 1 : 0), ours + theirs);
        if ((splits && trees_.size() >= max_shapes_) || (best && least <= cost)) continue;
        best = {i, rank, spare};
        least = cost;
      }
    }
    return best;
  }

  /// Gives `branch` to `count` of the trees at `index`, and splits off the rest.
  void replace_branch(std::size_t index, const Branch* branch, TreeCount count) {
    if (trees_[index].weight > count) {
      add(trees_[index]);
      trees_.back().weight -= count;
    }
    EditableTree& tree = trees_[index];
    for (const LinkId link : tree.branch[branch->child]->path) capacity_[link] += count;
    for (const LinkId link : branch->path) capacity_[link] -= count;
    tree.weight = count;
    tree.branch[branch->child] = branch;
    parents_[branch->child][index] = branch->parent;
    tree.update_depths();
  }

  /// Makes one swap that lifts a part of the tree at `index`. Returns false if none is found.
  bool lift_subtree(std::size_t index, int height) {
    constexpr std::uint64_t max_work = 50'000'000;
    const std::optional<BranchSwap> swap =
        work_ < max_work ? best_swap(trees_[index], height) : std::nullopt;
    if (!swap) return false;
    const Branch* given = trees_[index].branch[swap->rank];
    const TreeCount count = swap->spare
                                ? trees_[index].weight
                                : std::min(trees_[index].weight, trees_[swap->partner].weight);
    replace_branch(index, trees_[swap->partner].branch[swap->rank], count);
    if (!swap->spare) replace_branch(swap->partner, given, count);
    return true;
  }

  TreeCapacities capacity_;
  std::vector<EditableTree> trees_;
  // Each rank's parent in each tree, for a quick scan; a root is its own parent.
  IdVector<Rank, std::vector<Rank>> parents_;
  std::size_t max_shapes_;
  std::uint64_t work_ = 0;
};

}  // namespace

void flatten(Forest& forest, TreeCapacities capacity, int floor) {
  if (forest.height() <= floor) return;
  Flattener flattener(forest, std::move(capacity));
  std::vector<EditableTree> lowest;  // these point to the forest's branches
  for (int height = forest.height(); height > floor && flattener.lower_from(height); --height) {
    lowest = flattener.trees();
  }
  if (lowest.empty()) return;
  std::vector<Tree> trees;
  trees.reserve(lowest.size());
  for (const EditableTree& editable : lowest) trees.push_back(editable.tree());
  forest.trees = std::move(trees);
}

}  // namespace collsim::forests
