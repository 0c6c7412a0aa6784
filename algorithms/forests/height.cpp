#include "algorithms/forests/height.hpp"

#include <algorithm>

#include "algorithms/forests/editable_tree.hpp"
#include "algorithms/forests/synthesis.hpp"
#include "algorithms/subproblem.hpp"
#include "topologies/graph/path_finder.hpp"
#include "topologies/routing/link_loads.hpp"

namespace collsim {

namespace {

void add_loads(LinkLoads& loads, const Forest& forest) {
  for (const Tree& tree : forest.trees) {
    for (const Branch& branch : tree.branches)
      loads.add(branch.path, static_cast<double>(tree.weight));
  }
}

/// Moves each subtree in turn to the parent and path that are cheapest under the current loads.
class SubtreeMover {
 public:
  SubtreeMover(const Problem& problem, Forest& forest, int max_height, bool relay)
      : problem_(problem),
        fabric_(problem.fabric()),
        forest_(forest),
        max_height_(max_height),
        relay_(relay),
        rank_at_(problem.ranks_by_node()),
        loads_(fabric_),
        finder_(fabric_) {
    add_loads(loads_, forest);
    for (Tree& tree : forest.trees) {
      IdVector<Rank, bool> has(problem.ranks(), false);
      has[tree.root] = true;
      for (const Branch& branch : tree.branches) has[branch.child] = true;
      for (const Rank rank : has.ids()) {
        if (!has[rank]) tree.branches.push_back({tree.root, rank, {}});
      }
    }
  }

  /// Adds the load of a forest that runs at the same time.
  void share_with(const Forest& other) { add_loads(loads_, other); }

  std::uint64_t work() const { return finder_.work(); }

  void pass() {
    const double scale = loads_.busiest();
    for (Tree& tree : forest_.trees) {
      EditableTree editable(tree);
      for (Branch& branch : tree.branches) {
        move_subtree(editable, branch, scale);
        editable.update_depths();
      }
      tree = editable.tree();
    }
  }

 private:
  void move_subtree(const EditableTree& editable, Branch& branch, double scale) {
    constexpr double hop_cost = 1e-6;  // makes the shorter of two idle paths the cheaper
    const auto weight = static_cast<double>(editable.weight);
    const NodeId child = problem_.node(branch.child);
    std::vector<NodeId> parents;
    for (const Rank rank : problem_.nodes().ids()) {
      if (editable.depth_if_moved(rank, branch.child) <= max_height_)
        parents.push_back(problem_.node(rank));
    }
    loads_.add(branch.path, -weight);
    finder_.search(
        parents, forest_.direction,
        [&](double cost, LinkId link) {
          const NodeId next = fabric_.far_end(link, forest_.direction);
          const bool open =
              problem_.may_use(link) && (relay_ || next == child || !rank_at_[next].valid());
          return open ? cost + hop_cost + loads_.price(link, weight, scale) : PathFinder::barred;
        },
        [&](NodeId node) { return node == child; });
    branch.path = finder_.path_to(child);
    branch.parent = rank_at_[fabric_.far_end(branch.path.front(), opposite(forest_.direction))];
    if (forest_.direction == Direction::backward) std::ranges::reverse(branch.path);
    loads_.add(branch.path, weight);
  }

  const Problem& problem_;
  const Fabric& fabric_;
  Forest& forest_;
  int max_height_;
  bool relay_;
  IdVector<NodeId, Rank> rank_at_;
  LinkLoads loads_;
  PathFinder finder_;
};

}  // namespace

int least_height(const Problem& whole) {
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  const Fabric& fabric = problem.fabric();
  const IdVector<NodeId, Rank> rank_at = problem.ranks_by_node();
  PathFinder finder(fabric);
  double height = 0;
  // With two phases every rank is a root, so both phases join the same pairs of ranks.
  const Direction direction = forest_phases(problem.collective()).front();
  for (const Rank root : forest_roots(problem)) {
    const auto& depth =
        finder.costs_from(problem.node(root), direction, [&](double cost, LinkId link) {
          return cost + (rank_at[fabric.far_end(link, direction)].valid() ? 1 : 0);
        });
    for (const NodeId node : problem.nodes()) height = std::max(height, depth[node]);
  }
  return static_cast<int>(height);
}

void move_subtrees(const Problem& problem, Forest& forest, int max_height, bool relay) {
  constexpr int max_passes = 8;
  constexpr std::uint64_t max_work = 5'000'000;
  SubtreeMover mover(problem, forest, max_height, relay);
  for (int pass = 0; pass < max_passes && mover.work() < max_work; ++pass) mover.pass();
}

void balance_phases(const Problem& problem, std::vector<Forest>& phases, int max_height) {
  constexpr int max_passes = 16;
  constexpr int max_idle_passes = 4;
  constexpr std::uint64_t max_work = 2'000'000;
  constexpr double required_ratio = 0.98;
  const auto busiest = [&](const std::vector<Forest>& forests) {
    LinkLoads loads(problem.fabric());
    for (const Forest& forest : forests) add_loads(loads, forest);
    return loads.busiest();
  };
  const std::uint64_t work_of_a_pass =
      phases.front().trees.size() * problem.ranks() * problem.fabric().links().size();
  if (work_of_a_pass > max_work) return;
  double to_beat = busiest(phases) * required_ratio;
  std::vector<Forest> moved = phases;
  for (int pass = 0, idle = 0;
       pass < max_passes && idle < max_idle_passes && pass * work_of_a_pass < max_work;
       ++pass, ++idle) {
    SubtreeMover mover(problem, moved[pass % 2], max_height, false);
    mover.share_with(moved[1 - (pass % 2)]);
    mover.pass();
    if (const double load = busiest(moved); load < to_beat) {
      phases = moved;
      to_beat = load * (1 - 1e-9);
      idle = 0;
    }
  }
}

}  // namespace collsim
