#include "algorithms/forests/work_limits.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace collsim::forests {
namespace {

constexpr TreeCount max_branches = TreeCount{1} << 24;  // about 1.2 GiB
/// The limit on a single root's initial shapes times their branches. Fewer shapes will do too.
constexpr TreeCount max_chosen_branches = TreeCount{1} << 22;

Int128 branches_of(const Problem& problem, TreeCount trees_per_root) {
  return Int128{initial_shapes(problem, trees_per_root)} * (problem.ranks() - 1);
}

// A single root's trees fill a link with nearly every branch. That ends the batch of branches, and
// the next search reads all the ports of a switch again.
void require_single_root_feasible(const Problem& problem) {
  constexpr std::size_t most = std::size_t{1} << 26;
  std::size_t ports = 0;
  for (const NodeId node : problem.fabric().nodes().ids())
    ports = std::max(ports, problem.fabric().links_at(node, Direction::forward).size());
  if (!is_rooted(problem.collective()) || ports * problem.ranks() <= most) return;
  throw InputError(
      "trees from one root to {} ranks through a switch of {} ports would take too long; choose up "
      "to {} with --ranks, or one tree with --trees-per-root 1",
      problem.ranks(), ports, most / ports);
}

}  // namespace

Scale scale_of(const Problem& problem, TreeCount trees_per_root) {
  // The trees of a single root compete for the same links, and are regrown many times.
  const Int128 work = branches_of(problem, trees_per_root) * problem.fabric().links().count() *
                      (is_rooted(problem.collective()) ? 16 : 1);

  return work <= (is_rooted(problem.collective()) ? 250'000'000 : 1'000'000'000) ? Scale::small
                                                                                 : Scale::large;
}

TreeCount initial_shapes(const Problem& problem, TreeCount trees_per_root) {
  if (!is_rooted(problem.collective())) return problem.ranks();
  const TreeCount others = problem.ranks() - 1;
  return std::min({trees_per_root, others, max_chosen_branches / others});
}

bool can_fan_out_fully(const Problem& problem) {
  return initial_shapes(problem, problem.ranks()) == problem.ranks() - 1;
}

TreeCount max_shapes(const Problem& problem) {
  return max_branches / (problem.ranks() - 1);
}

void require_shapes_fit(const Problem& problem, TreeCount shapes) {
  const TreeCount branches = shapes * (problem.ranks() - 1);
  if (branches <= max_branches) return;
  const bool split = shapes > initial_shapes(problem, 1);
  throw InputError(
      "a forest on these {} ranks needs {}{} tree edges, and the limit is {}; {}", problem.ranks(),
      split ? "at least " : "", branches, max_branches,
      split ? "allow fewer trees, as with --trees-per-root 1"
            : "choose up to 4096 with --ranks, or ask `collsim bound` what forests reach");
}

// Under a height limit, a dozen rates may be tried for each of seven tree counts. Each path that
// passes through ranks needs a search of its own.
void require_search_feasible(const Problem& problem, const ForestRequest& request,
                             int least_height) {
  if (request.trees_per_root != 1) require_single_root_feasible(problem);
  if (!request.max_height) return;
  const TreeCount trees = request.trees_per_root.value_or(problem.ranks());
  const Int128 branches = branches_of(problem, trees) * (request.trees_per_root ? 1 : 7);
  if (*request.max_height < least_height &&
      branches * problem.fabric().links().count() > 4'000'000'000) {
    throw InputError(
        "trees of height {} must pass through other ranks, and laying {} such paths would take too "
        "long; raise --max-height to {}, or choose fewer ranks with --ranks",
        *request.max_height, branches, least_height);
  }
  if (!request.trees_per_root && branches > 32'000'000) {
    throw InputError(
        "finding the best number of trees of height {} on {} ranks would take too long; fix it, as "
        "with --trees-per-root 1",
        *request.max_height, problem.ranks());
  }
}

}  // namespace collsim::forests
