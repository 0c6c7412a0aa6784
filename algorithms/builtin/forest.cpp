// Forest: k spanning trees from each root, packed to fill the fabric's tightest cut, after Zhao et
// al., "ForestColl". Each tree streams its kth of the root's data, with as many shares of a link as
// its weight. Reductions run on a forest of the reversed graph; in an allreduce the two overlap.
//
// In S slices it takes at most (S+h-1)/S of the time that its bandwidth allows, and h latencies,
// where h is its height. On a star, allgather and reducescatter have h = 1, so they and allreduce
// take the times of `direct`.
#include <algorithm>

#include "algorithms/algorithm.hpp"
#include "algorithms/forests/height.hpp"
#include "algorithms/forests/synthesis.hpp"
#include "algorithms/plan.hpp"
#include "algorithms/size_limits.hpp"

namespace collsim {
namespace {

double forest_gigabytes(const Problem& problem, TreeCount trees) {
  return forest_rate(problem, trees).gigabytes_per_second();
}

/// Returns the fewest trees that come near the best rate of any count. More trees mean more and
/// smaller messages.
int enough_trees(const Problem& problem) {
  constexpr int most = 32;
  if (problem.ranks() == 1) return 1;
  const double wanted = 0.98 * forest_gigabytes(problem, 1'000'000);
  std::pair best(0.0, 0);
  for (int trees = 1; trees <= most && best.first < wanted; ++trees) {
    best = std::max(best, {forest_gigabytes(problem, trees), -trees});
  }
  return -best.second;
}

void add_forest(Plan& plan, const Forest& forest) {
  int chunk = 0;
  for (const Tree& tree : forest.trees) {
    const Span share{chunk, static_cast<int>(tree.weight)};
    const StreamId stream = plan.stream({.weight = share.count});
    for (std::size_t i = 0; i < tree.branches.size(); ++i) {
      const bool outward = forest.direction == Direction::forward;
      const Branch& branch = tree.branches[outward ? i : tree.branches.size() - 1 - i];
      plan.move(stream, outward ? branch.parent : branch.child,
                outward ? branch.child : branch.parent, {share}, branch.path);
    }
    chunk += share.count;
  }
}

constexpr int balanced_phases = 2;  // the value of the `phases` option that balances them

Schedule build_forest(const Problem& problem, const Settings& settings) {
  const auto roots = static_cast<int>(forest_roots(problem).size());
  if (roots > 1) require_pair_messages_fit(problem.ranks());
  const int trees = settings.at("k") == automatic ? enough_trees(problem) : settings.at("k");
  ForestRequest request{trees};
  if (settings.at("height") != automatic) request.max_height = settings.at("height");
  Synthesis synthesis = synthesise(problem, request);
  if (settings.at("phases") == balanced_phases && problem.collective() == Collective::allreduce &&
      problem.ranks() > 2 &&
      (!request.max_height || *request.max_height >= least_height(problem))) {
    balance_phases(problem, synthesis.forests, request.max_height.value_or(synthesis.height() + 1));
  }

  Plan reductions(trees * roots / problem.shape().blocks());
  Plan copies = reductions;
  for (const Forest& forest : synthesis.forests) {
    add_forest(forest.direction == Direction::backward ? reductions : copies, forest);
  }
  Schedule schedule = build_schedule(problem, reductions, copies);
  schedule.choices = {
      {"k", trees}, {"height", synthesis.height()}, {"phases", std::max(settings.at("phases"), 1)}};
  return schedule;
}

/// Smaller sizes do better on fewer trees, and the smallest sizes on the shallowest forest.
std::vector<Settings> forest_alternatives(const Problem& problem, Settings settings) {
  std::vector<Settings> result;
  constexpr int max_ranks_to_balance = 128;
  if (settings.at("phases") == automatic && problem.collective() == Collective::allreduce &&
      problem.ranks() <= max_ranks_to_balance) {
    settings["phases"] = balanced_phases;
    result.push_back(settings);
  }
  if (settings.at("k") == automatic) {
    if (is_rooted(problem.collective()) && problem.ranks() > 2) {  // a tree through each other rank
      settings["k"] = std::min(problem.ranks() - 1, 64);
      result.push_back(settings);
    }
    constexpr int max_ranks_for_more_counts = 12;
    for (const int trees : {8, 4, 3, 2, 1}) {
      settings["k"] = trees;
      if (trees == 1 || problem.ranks() <= max_ranks_for_more_counts) result.push_back(settings);
    }
  }
  // On a large fabric the shallowest forest is all-pairs, which `direct` builds much faster.
  constexpr int max_ranks_to_flatten = 548;
  const bool affordable =
      is_rooted(problem.collective()) || problem.ranks() <= max_ranks_to_flatten;
  if (settings.at("height") == automatic && problem.ranks() > 1 && affordable) {
    settings["height"] = least_height(problem);
    result.push_back(settings);
  }
  return result;
}

}  // namespace

Algorithm forest_algorithm() {
  using enum Collective;
  return {
      "forest",
      "shallow spanning trees packed to meet the bound",
      {allreduce, allgather, reducescatter, broadcast, reduce},
      {{"k", automatic, 1, 4096, "trees a root; auto chooses for the size"},
       {"height", automatic, 1, 65'536, "of the tallest tree allowed; auto chooses for the size"},
       {"phases", automatic, 1, balanced_phases,
        "1 packs an allreduce's two forests apart, 2 balances them"}},
      build_forest,
      forest_alternatives};
}

}  // namespace collsim
