#include "algorithms/forests/synthesis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/bounds/cut_description.hpp"
#include "algorithms/bounds/methods.hpp"
#include "algorithms/forests/height.hpp"
#include "algorithms/forests/joint_packing.hpp"
#include "algorithms/forests/phase.hpp"
#include "algorithms/forests/tree_rate.hpp"
#include "algorithms/subproblem.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

using namespace forests;

constexpr TreeCount many_trees = 1'000'000;

/// Returns the algbw of one phase with `trees` whole trees a root, and the cut that limits it.
std::pair<Rate, Cut> phase_rate(const Problem& problem, Direction direction, TreeCount trees) {
  const TreeRate best = best_tree_rate(problem, direction, trees, phase_bound(problem, direction));
  return {best.rate.times(trees * std::ssize(forest_roots(problem))), best.cut};
}

Rate append_phase(const std::optional<Rate>& before, const Rate& phase) {
  return before ? sequential_rate(*before, phase) : phase;
}

void restore_paths(Synthesis& synthesis, const Subproblem& usable) {
  for (Forest& forest : synthesis.forests) {
    for (Tree& tree : forest.trees) {
      for (Branch& branch : tree.branches) usable.restore(branch.path);
    }
  }
}

}  // namespace

int Synthesis::height() const {
  int tallest = 0;
  for (const Forest& forest : forests) tallest = std::max(tallest, forest.height());
  return tallest;
}

std::vector<Direction> forest_phases(Collective collective) {
  if (is_personalised(collective)) {
    throw InputError(
        "trees do not suit {}, where no two ranks get the same data; choose another collective",
        to_string(collective));
  }
  if (collective == Collective::allreduce) return {Direction::backward, Direction::forward};
  return {is_reducing(collective) ? Direction::backward : Direction::forward};
}

Synthesis synthesise(const Problem& whole, const ForestRequest& request) {
  if (std::optional<Synthesis> joint = synthesise_together(whole, request))
    return *std::move(joint);
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  Synthesis result;
  for (const Direction direction : forest_phases(problem.collective())) {
    if (problem.ranks() == 1) {
      const TreeCount count = request.trees_per_root.value_or(1);
      result.forests.push_back({direction, count, {{Rank(0), count}}});
      continue;
    }
    if (result.algbw && result.limit && bounds::is_duplex(problem.fabric())) {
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
  restore_paths(result, usable);
  if (request.phases == Phases::balanced && whole.collective() == Collective::allreduce &&
      whole.ranks() > 2 && (!request.max_height || *request.max_height >= least_height(whole))) {
    balance_phases(whole, result.forests, request.max_height.value_or(result.height() + 1));
  }
  if (request.phases == Phases::balanced) result.phases = Phases::balanced;
  return result;
}

std::optional<Synthesis> synthesise_together(const Problem& whole, const ForestRequest& request) {
  constexpr int most_ranks = 1024;
  constexpr double least_gain = 1.03;
  const bool asked = request.phases == Phases::together;
  const bool open = request.phases == Phases::either && !request.trees_per_root &&
                    !request.max_height && whole.ranks() <= most_ranks;
  if (whole.collective() != Collective::allreduce || whole.ranks() < 2 || (!asked && !open))
    return std::nullopt;
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  const double apart = asked ? 0 : forest_rate(problem, many_trees).bytes_per_second();
  const Rate limit = bounds::allreduce(problem).algbw.value_or(Rate(1, 1));
  if (limit.bytes_per_second() < apart * least_gain) return std::nullopt;
  std::optional<int> trees;
  if (request.trees_per_root) trees = static_cast<int>(*request.trees_per_root);
  std::optional<JointForest> joint = pack_phases_together(problem, limit, trees);
  if (!joint && asked)
    throw InputError("phases share a tree only where duplex links join all ranks");
  if (!joint || joint->algbw.bytes_per_second() < apart * least_gain) return std::nullopt;
  if (request.max_height && joint->forest.height() > *request.max_height)
    throw InputError(
        "with the phases together, trees have height {}; allow that, or pack them apart",
        joint->forest.height());
  Synthesis result{{reversed_forest(problem.fabric(), joint->forest), joint->forest},
                   joint->algbw,
                   limit,
                   Phases::together};
  restore_paths(result, usable);
  return result;
}

// More trees mean more and smaller messages.
int enough_trees(const Problem& problem) {
  constexpr int most = 32;
  if (problem.ranks() == 1) return 1;
  const auto gigabytes = [&](TreeCount trees) {
    return forest_rate(problem, trees).gigabytes_per_second();
  };
  const double wanted = 0.98 * gigabytes(many_trees);
  std::pair best(0.0, 0);
  for (int trees = 1; trees <= most && best.first < wanted; ++trees)
    best = std::max(best, {gigabytes(trees), -trees});
  return -best.second;
}

Rate forest_rate(const Problem& whole, TreeCount trees_per_root) {
  const Subproblem usable(whole);
  const Problem& problem = usable.problem();
  std::optional<Rate> rate;
  for (const Direction direction : forest_phases(problem.collective())) {
    const bool same_again = rate && bounds::is_duplex(problem.fabric());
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
             .reason = fmt::format("with {} for each root, every tree must cross there on one link",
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
