#include "algorithms/forests/synthesis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/forests/phase.hpp"
#include "algorithms/forests/tree_rate.hpp"
#include "algorithms/subproblem.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

using namespace forests;

/// True if every link is duplex, so that one phase's forest, reversed, serves for the other.
bool is_duplex(const Fabric& fabric) {
  return std::ranges::all_of(fabric.links(), [](const Link& link) { return link.reverse.valid(); });
}

/// Returns the algbw of one phase with `trees` whole trees a root, and the cut that limits it.
std::pair<Rate, Cut> phase_rate(const Problem& problem, Direction direction, TreeCount trees) {
  const TreeRate best = best_tree_rate(problem, direction, trees, phase_bound(problem, direction));
  return {best.rate.times(trees * std::ssize(forest_roots(problem))), best.cut};
}

Rate append_phase(const std::optional<Rate>& before, const Rate& phase) {
  return before ? sequential_rate(*before, phase) : phase;
}

}  // namespace

int Synthesis::height() const {
  int tallest = 0;
  for (const Forest& forest : forests) tallest = std::max(tallest, forest.height());
  return tallest;
}

std::vector<Direction> forest_phases(Collective collective) {
  if (collective == Collective::alltoall) {
    throw InputError(
        "trees do not suit alltoall, where no two ranks get the same data; choose another "
        "collective");
  }
  if (collective == Collective::allreduce) return {Direction::backward, Direction::forward};
  return {is_reducing(collective) ? Direction::backward : Direction::forward};
}

Synthesis synthesise(const Problem& whole, const ForestRequest& request) {
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  Synthesis result;
  for (const Direction direction : forest_phases(problem.collective())) {
    if (problem.ranks() == 1) {
      const TreeCount count = request.trees_per_root.value_or(1);
      result.forests.push_back({direction, count, {{Rank(0), count}}});
      continue;
    }
    if (result.algbw && result.limit && is_duplex(problem.fabric())) {
      result.forests.push_back(reversed_forest(problem.fabric(), result.forests.front()));
      result.algbw = sequential_rate(*result.algbw, checked_algbw(problem, result.forests.back()));
      result.limit = sequential_rate(*result.limit, *result.limit);
      continue;
    }
    PhaseForest best = best_forest(problem, direction, request);
    result.algbw = append_phase(result.algbw, best.algbw);
    result.limit = append_phase(result.limit, best.limit);
    result.forests.push_back(std::move(best.forest));
  }
  for (Forest& forest : result.forests) {
    for (Tree& tree : forest.trees) {
      for (Branch& branch : tree.branches) usable.restore(branch.path);
    }
  }
  return result;
}

Rate forest_rate(const Problem& whole, TreeCount trees_per_root) {
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  std::optional<Rate> rate;
  for (const Direction direction : forest_phases(problem.collective())) {
    const bool same_again = rate && is_duplex(problem.fabric());
    rate = append_phase(rate,
                        same_again ? *rate : phase_rate(problem, direction, trees_per_root).first);
  }
  return rate.value_or(Rate(0, 1));
}

Bound forest_bound(const Problem& whole, TreeCount trees_per_root) {
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  const std::vector<Direction> phases = forest_phases(problem.collective());
  if (problem.ranks() == 1) return bounds::single_rank();
  // An allreduce overlaps its phases, so their times do not add up to a limit.
  Bound bound = phases.size() > 1 ? bounds::allreduce(problem) : Bound();
  std::optional<Rate> reached;
  for (const Direction direction : phases) {
    const auto [rate, cut] = phase_rate(problem, direction, trees_per_root);
    reached = append_phase(reached, rate);
    if (bound.algbw && *bound.algbw < rate) continue;
    bound = {.algbw = rate,
             .cut = cut,
             .description = bounds::describe_cut(problem, cut),
             .reason = fmt::format("with {} a root, each must cross there whole, on one link",
                                   counted(trees_per_root, "equal tree"))};
  }

  bound.exact = bound.algbw == reached;
  if (reached && !bound.exact) {
    bound.reason +=
        fmt::format("; the two phases in turn give {:.6g} GB/s", reached->gigabytes_per_second());
  }
  bounds::state_assumptions(problem, bound);
  usable.restore(bound);
  bound.assumptions.emplace_back("the algorithm is a forest");
  return bound;
}

}  // namespace collsim
