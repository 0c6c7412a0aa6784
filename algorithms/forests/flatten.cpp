// Two trees can trade their branches into one rank, and no link's load changes. So a tallest tree
// looks for a trade that lifts its deepest part, and leaves the other tree lower than the tallest.
// Where the weights differ, the heavier tree splits.
#include "algorithms/forests/flatten.hpp"

#include <algorithm>
#include <optional>

#include "algorithms/forests/outline.hpp"

namespace collsim::forests {
namespace {

class Flattener {
 public:
  Flattener(const Forest& forest, Room room)
      : room_(std::move(room)), parents_(forest.trees.front().branches.size() + 1) {
    for (const Tree& tree : forest.trees) {
      add(Outline(tree));
      for (const Branch& branch : tree.branches) {
        for (const LinkId link : branch.path) room_[link] -= tree.weight;
      }
    }
    most_shapes_ = (4 * trees_.size()) + 64;
  }

  /// Whether every tree could be brought below `height`.
  bool lower_from(int height) {
    for (bool progress = true; progress;) {
      progress = false;
      bool done = true;
      for (std::size_t i = 0; i < trees_.size(); ++i) {
        while (trees_[i].height() >= height && lift(i, height)) progress = true;
        done = done && trees_[i].height() < height;
      }
      if (done) return true;
    }
    return false;
  }

  const std::vector<Outline>& trees() const { return trees_; }

 private:
  struct Trade {
    std::size_t partner;
    Rank rank;
    bool spare;  ///< the partner's path has room for both trees, so it keeps its branch
  };

  void add(Outline tree) {
    for (const Rank rank : parents_.ids())
      parents_[rank].push_back(rank == tree.root ? rank : tree.branch[rank]->parent);
    trees_.push_back(std::move(tree));
  }

  std::optional<Trade> best_trade(const Outline& tall, int height) {
    std::optional<Trade> best;
    std::tuple<bool, int, int> least;
    for (const Rank rank : tall.branch.ids()) {
      if (rank == tall.root || tall.depth[rank] + tall.below[rank] < height) continue;
      work_ += trees_.size();
      for (std::size_t i = 0; i < trees_.size(); ++i) {
        if (tall.depth[parents_[rank][i]] + 1 >= tall.depth[rank]) continue;
        const Outline& other = trees_[i];
        const Branch* offered = other.branch[rank];
        const bool spare = std::ranges::all_of(
            offered->path, [&](LinkId link) { return room_[link] >= tall.weight; });
        const int theirs = spare ? 0 : other.reach_with(tall.branch[rank]->parent, rank);
        if (theirs >= height) continue;
        const int ours = tall.depth[offered->parent] + 1 + tall.below[rank];
        const bool splits = !spare && other.weight != tall.weight;
        const std::tuple cost(!spare && other.weight < tall.weight,
                              std::max(ours, theirs) + (splits ? 1 : 0), ours + theirs);
        if ((splits && trees_.size() >= most_shapes_) || (best && least <= cost)) continue;
        best = {i, rank, spare};
        least = cost;
      }
    }
    return best;
  }

  void graft(std::size_t index, const Branch* branch, TreeCount count) {
    if (trees_[index].weight > count) {
      add(trees_[index]);
      trees_.back().weight -= count;
    }
    Outline& tree = trees_[index];
    for (const LinkId link : tree.branch[branch->child]->path) room_[link] += count;
    for (const LinkId link : branch->path) room_[link] -= count;
    tree.weight = count;
    tree.branch[branch->child] = branch;
    parents_[branch->child][index] = branch->parent;
    tree.measure();
  }

  bool lift(std::size_t index, int height) {
    constexpr std::uint64_t most_work = 50'000'000;
    const std::optional<Trade> trade =
        work_ < most_work ? best_trade(trees_[index], height) : std::nullopt;
    if (!trade) return false;
    const Branch* given = trees_[index].branch[trade->rank];
    const TreeCount count = trade->spare
                                ? trees_[index].weight
                                : std::min(trees_[index].weight, trees_[trade->partner].weight);
    graft(index, trees_[trade->partner].branch[trade->rank], count);
    if (!trade->spare) graft(trade->partner, given, count);
    return true;
  }

  Room room_;
  std::vector<Outline> trees_;
  IdVector<Rank, std::vector<Rank>> parents_;  // in each tree, for a quick scan; a root is its own
  std::size_t most_shapes_;
  std::uint64_t work_ = 0;
};

}  // namespace

void flatten(Forest& forest, Room room, int floor) {
  if (forest.height() <= floor) return;
  Flattener flattener(forest, std::move(room));
  std::vector<Outline> lowest;  // which point to the forest's branches
  for (int height = forest.height(); height > floor && flattener.lower_from(height); --height) {
    lowest = flattener.trees();
  }
  if (lowest.empty()) return;
  std::vector<Tree> trees;
  trees.reserve(lowest.size());
  for (const Outline& outline : lowest) trees.push_back(outline.tree());
  forest.trees = std::move(trees);
}

}  // namespace collsim::forests
